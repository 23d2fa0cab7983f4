"""Where a schema keeps other schemas, and how to follow its references."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from rushlight.catalogue.operation import JsonObject

UNIONS = ("anyOf", "oneOf")
SCHEMA_MAPS = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies"})
SCHEMA_LISTS = frozenset({*UNIONS, "allOf", "prefixItems", "items"})  # `items` is a list in draft 7.
SCHEMA_VALUES = frozenset(
    {"items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"}
    | {"additionalProperties", "unevaluatedProperties", "propertyNames"}
)
CONSTRAINTS = frozenset(
    {"type", "enum", "const", "required", "dependentRequired", "pattern", "uniqueItems", "multipleOf"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"}
    | {"minItems", "maxItems", "minContains", "maxContains", "minProperties", "maxProperties"}
)
ASSERTIONS = CONSTRAINTS | SCHEMA_MAPS | SCHEMA_LISTS | SCHEMA_VALUES


def mapping(value: Any) -> JsonObject:
    """`value` if it is an object. Real documents put anything anywhere."""
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    """`value` if it is an array, or else an empty one."""
    return value if isinstance(value, list) else []


def required_names(schema: JsonObject) -> list[str]:
    """Only its own `required`: no reference is followed, and whatever is not a string is dropped."""
    return [name for name in sequence(schema.get("required")) if isinstance(name, str)]


def type_names(schema: JsonObject) -> list[str]:
    """A list, whether `type` holds one name or several. Empty if it is absent or malformed."""
    types = schema.get("type")
    return [types] if isinstance(types, str) else [t for t in sequence(types) if isinstance(t, str)]


def reference_steps(reference: str) -> list[str]:
    """`#/$defs/a~1b` as `$defs` and `a/b`. Whatever precedes the first slash is ignored."""
    return [step.replace("~1", "/").replace("~0", "~") for step in unquote(reference).split("/")[1:]]


def resolve(root: JsonObject, reference: Any) -> JsonObject | bool | None:
    """The schema that a pointer into `root` names. Anything else, a URL included, names nothing."""
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    target: Any = root
    for step in reference_steps(reference):
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        target = mapping(target).get(step)
    return target if isinstance(target, dict | bool) else None


def facets(root: JsonObject, *schemas: Any) -> Iterator[JsonObject]:
    """`schemas`, and every schema that may apply to the same value through them, each once."""
    pending, seen = list(schemas), set()
    for schema in pending:
        if isinstance(schema, dict) and id(schema) not in seen:
            seen.add(id(schema))
            yield schema
            pending += (resolve(root, schema.get("$ref")), schema.get("then"), schema.get("else"))
            for keyword in ("allOf", *UNIONS):
                pending += sequence(schema.get(keyword))
            for keyword in ("dependentSchemas", "dependencies"):
                pending += mapping(schema.get(keyword)).values()


def fields_of(root: JsonObject, *schemas: Any) -> dict[str, list[Any]]:
    """Every property that `schemas` name, with each schema that is given for it."""
    fields: dict[str, list[Any]] = {}
    for facet in facets(root, *schemas):
        for name, schema in mapping(facet.get("properties")).items():
            fields.setdefault(name, []).append(schema)
        for name in required_names(facet):
            fields.setdefault(name, [])
    return fields
