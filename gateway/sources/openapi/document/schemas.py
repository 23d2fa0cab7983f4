"""Turns the schema dialects of OpenAPI into JSON Schema 2020-12 that stands alone."""

import zlib
from typing import Any, Literal, NamedTuple

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.patterns import compiles
from rushlight.catalogue.schemas.structure import mapping, sequence
from rushlight.catalogue.text import to_json
from rushlight.gateway.sources.openapi.document.discriminators import (
    with_subtypes,
    with_tagged_alternatives,
    without_own_subtypes,
)
from rushlight.gateway.sources.openapi.document.families import NO_NAMES, SUBTYPES, Families, Family, Lookup
from rushlight.gateway.sources.openapi.document.generator_faults import (
    Relaxation,
    as_any_value,
    is_any_class,
    is_any_field,
    is_byte_array,
    without_slashes,
)
from rushlight.gateway.sources.openapi.document.values import as_texts, is_true


class Context(NamedTuple):
    """What the schemas that a schema is combined with mean for it."""

    hidden: frozenset[str] = NO_NAMES
    """The properties that they leave out."""
    beside: frozenset[str] = NO_NAMES
    """The properties that they describe, which it has to admit if it is closed."""
    is_opened: bool = False
    """Whether one of them refuses unknown keys in its stead."""
    is_extended: bool = False
    """Whether they settle which subtype it is."""


Use = tuple[str, Context]
"""A reference, and where it stands."""

_ALONE = Context()
_PLAIN = frozenset("type description format default minimum maximum minLength maxLength nullable".split())
_SCALARS = ("string", "integer", "number", "boolean")
_OWN_KEYS = frozenset(("properties", "additionalProperties", "anyOf", "oneOf"))
_ABOUT_KEYS = frozenset(("properties", "allOf", "additionalProperties", "discriminator"))
_KEPT = frozenset(
    """type enum const format default examples deprecated minimum maximum exclusiveMinimum exclusiveMaximum
    multipleOf minLength maxLength pattern minItems maxItems uniqueItems minContains maxContains
    minProperties maxProperties dependentRequired contentMediaType contentEncoding""".split()
)
_ONE_SCHEMA = frozenset(
    """items additionalProperties not if then else contains propertyNames unevaluatedProperties
    unevaluatedItems""".split()
)
_NAMED_SCHEMAS = frozenset(("properties", "patternProperties", "dependentSchemas"))
_COMBINED = ("allOf", "anyOf", "oneOf")
_NOTES = ("title", "description", "default", "examples", "deprecated")
_BESIDE_REF = frozenset((*_NOTES, "$ref", "example", "nullable", "x-nullable"))
_NO_PLACE_FOR_NULL = frozenset(("$ref", "allOf", "not", "const"))
_BOUNDS = (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum"))


def is_file(schema: JsonObject) -> bool:
    """Whether it stands for raw bytes, as any version says it. No reference is followed."""
    if schema.get("format") in ("binary", "file") or schema.get("type") == "file":
        return True
    media_type = schema.get("contentMediaType")
    is_text = type(media_type) is not str or media_type.startswith("text/") or media_type.endswith("json")
    return not is_text and "contentEncoding" not in schema


class Converter:
    """Converts each target once, and shares the result: nothing may change what this returns.

    Only arguments are checked, so only their schemas are relaxed and have their subtypes added.
    """

    def __init__(
        self, lookup: Lookup, left_out: Literal["readOnly", "writeOnly"], ref_siblings: bool
    ) -> None:
        self._lookup, self._ref_siblings = lookup, ref_siblings
        self._is_input = left_out == "readOnly"
        self._families = Families(lookup, left_out)
        self._definitions: dict[Use, tuple[Any, list[Use]]] = {}
        self._relaxed: dict[Relaxation, dict[str, None]] | None = None

    def record(self) -> dict[Relaxation, dict[str, None]]:
        """Gets the places, in order, of all that is relaxed from now on."""
        self._relaxed = {}
        return self._relaxed

    def inline(self, schema: Any, uses: list[Use], place: str = "") -> JsonObject:
        """As `convert`, but a schema that only refers to another is replaced by it."""
        seen = set()
        while type(ref := mapping(schema).get("$ref")) is str and ref not in seen:
            if (self._ref_siblings and schema.keys() - _BESIDE_REF) or not self._lookup(ref):
                break
            seen.add(ref)
            place, target = self._target(ref, _ALONE)
            schema = mapping(target) | {k: v for k, v in schema.items() if k in _BESIDE_REF and k != "$ref"}
        return mapping(self.convert(schema, uses, _ALONE, place))

    def definitions(self, uses: list[Use], max_hops: int | None = None) -> JsonObject:
        """The `$defs` that `uses` need. Those more than `max_hops` references away accept anything."""
        definitions: JsonObject = {}
        hops = 0
        while uses:
            hops += 1
            further: list[Use] = []
            for use in uses:
                if (key := self._key(use)) in definitions:
                    continue
                if max_hops is not None and hops > max_hops:
                    definitions[key] = {}
                    continue
                definitions[key], own_uses = self._definition(use)
                further += own_uses
            uses = further
        return definitions

    def no_definitions(self) -> JsonObject:
        """An empty `$defs`, in which to gather what `definitions` gives."""
        return {}

    def convert(self, schema: Any, uses: list[Use], context: Context = _ALONE, place: str = "") -> Any:
        """Adds the references that the result makes to `uses`."""
        if type(schema) is not dict:
            return schema if type(schema) is bool else {}
        if (
            _PLAIN.issuperset(schema)
            and schema.get("type") in _SCALARS
            and _is_text(schema.get("description", "."))
        ):
            # Most of a document is such fields, which need none of what follows.
            plain = dict(schema)
            return _or_null(plain) if is_true(plain.pop("nullable", False)) else plain
        if "$ref" in schema and not self._ref_siblings:
            schema = {key: value for key, value in schema.items() if key in _BESIDE_REF}
        of_parts = of_branches = context
        closed_to = None
        if not _ABOUT_KEYS.isdisjoint(schema) or ("$ref" in schema and not _BESIDE_REF.issuperset(schema)):
            if "discriminator" in schema and self._is_input:
                schema = with_tagged_alternatives(schema, self._families)
            of_parts, of_branches, closed_to = self._contexts(schema, context, place)
        hidden = of_parts.hidden
        result: JsonObject = {}
        for keyword, value in schema.items():
            if keyword in _KEPT or (keyword in ("title", "description") and _is_text(value)):
                result[keyword] = value
            elif keyword == "$ref" and type(value) is str:
                uses.append(use := (value, self._narrowed(value, of_parts)))
                result[keyword] = f"#/$defs/{self._key(use)}"
            elif keyword in _NAMED_SCHEMAS:
                convert = self._whole if keyword == "dependentSchemas" else self._field
                named = mapping(value).items()
                result[keyword] = {n: convert(s, uses, f"{place}.{n}") for n, s in named if n not in hidden}
            elif keyword in ("items", "prefixItems") and type(value) is list:
                # A list of one is meant as the schema of every item.
                parts = [self._field(part, uses, place) for part in value]
                result |= (
                    {"items": parts[0]} if keyword == "items" and len(parts) == 1 else {"prefixItems": parts}
                )
            elif keyword in ("items", "additionalProperties"):
                result[keyword] = self._field(value, uses, place)
            elif keyword in _ONE_SCHEMA:
                result[keyword] = self._whole(value, uses, place)
            elif keyword in _COMBINED and sequence(value):
                inner = of_parts if keyword == "allOf" else of_branches
                result[keyword] = [self.convert(part, uses, inner, place) for part in value]
            elif keyword == "example" and value is not None:
                result.setdefault("examples", [value])
        has_names = "required" in schema or "properties" in schema
        if has_names and (required := [name for name in _required(schema) if name not in hidden]):
            result["required"] = required
        if of_parts.is_opened:
            _reclose(result, closed_to)
        if self._is_input and ("pattern" in result or "items" in result):
            self._relax(result, place)
        _modernise(result)
        return _or_null(result) if is_true(schema.get("nullable") or schema.get("x-nullable")) else result

    def _whole(self, schema: Any, uses: list[Use], place: str) -> Any:
        return self.convert(schema, uses, _ALONE, place)

    def _field(self, schema: Any, uses: list[Use], place: str) -> Any:
        is_object = type(schema) is dict and schema.get("type") == "object"
        if is_object and self._is_input and is_any_field(schema, self._ref_siblings):
            self._note(Relaxation.ANY_VALUE, place)
            schema = as_any_value(schema)
        return self.convert(schema, uses, _ALONE, place)

    def _contexts(
        self, schema: JsonObject, context: Context, place: str
    ) -> tuple[Context, Context, frozenset[str] | None]:
        """Those of its parts and of its alternatives, and the keys to close it to in their stead.

        `additionalProperties: false` sees only the `properties` beside it. Where it would refuse a field
        that another part describes, the parts are opened and the whole is closed once.
        """
        family = self._families.of(schema)
        hidden = context.hidden | family.hidden
        if not self._is_input:
            return Context(hidden), Context(hidden), None
        parts = [schema, *map(mapping, sequence(schema.get("allOf")))]
        sources = sum(("$ref" in part) + ("properties" in part) for part in parts)
        if sources == 1 and all(_OWN_KEYS.isdisjoint(part) for part in parts):
            # It only wraps a reference, to put a description beside it.
            return context._replace(hidden=hidden), context, None
        names = (family.names | context.beside) - hidden
        is_extended = context.is_extended or sources > 1
        is_opened, closed_to = context.is_opened, None
        if family.admitted is not None and not is_opened:
            offered = (self._families.of(mapping(branch)) for branch in family.alternatives)
            wanted = names.union(*(branch.names - branch.hidden for branch in offered)) - hidden
            is_opened = schema.get("additionalProperties") is True or not wanted <= family.admitted
            if is_opened:
                self._note(Relaxation.CLOSED, place)
                closed_to = None if family.has_other_keys else wanted
        of_parts = Context(hidden, names if family.alternatives else NO_NAMES, is_opened, is_extended)
        return of_parts, Context(hidden, names, False, context.is_extended), closed_to

    def _relax(self, schema: JsonObject, place: str) -> None:
        if "pattern" in schema:
            if (pattern := without_slashes(schema)) is not None:
                schema["pattern"] = pattern
                self._note(Relaxation.SLASHES, place)
            if self._relaxed is not None and not compiles(str(schema["pattern"]), linear=False):
                self._note(Relaxation.BAD_PATTERN, place)  # Validation leaves it out.
        if schema.get("type") == "array" and is_byte_array(schema.get("items")):
            schema["type"] = ["array", "string"]
            self._note(Relaxation.BYTES, place)

    def _note(self, kind: Relaxation, place: str) -> None:
        if self._relaxed is not None:
            self._relaxed.setdefault(kind, {})[place] = None

    def _key(self, use: Use) -> str:
        ref, context = use
        key = found[0] if (found := self._lookup(ref)) else "unknown"
        if context is _ALONE:
            return key
        facts = [sorted(context.hidden), sorted(context.beside), context.is_opened, context.is_extended]
        return f"{key}.{zlib.crc32(to_json(facts).encode()):08x}"

    def _definition(self, use: Use) -> tuple[Any, list[Use]]:
        if use not in self._definitions:
            place, target = self._target(*use)
            uses: list[Use] = []
            self._definitions[use] = self.convert(target, uses, use[1], place), uses
        return self._definitions[use]

    def _target(self, ref: str, context: Context) -> tuple[str, Any]:
        key, target = self._lookup(ref) or ("", {})
        if type(target) is not dict or not self._is_input:
            return key, target
        if context.is_extended:
            return key, without_own_subtypes(ref, target, self._families)
        if is_any_class(key, target):
            self._note(Relaxation.ANY_VALUE, key)
            return key, as_any_value(target)
        if SUBTYPES in target or "allOf" in target:
            return key, with_subtypes(ref, target, self._families)
        return key, target

    def _narrowed(self, ref: str, context: Context) -> Context:
        """As much of `context` as makes a difference to the target, so that most uses share one copy."""
        if context == _ALONE:
            return _ALONE
        family = self._families.of_target(ref)
        is_closed = family.admitted is not None
        narrowed = Context(
            (context.hidden & family.names) - family.hidden,
            context.beside - family.names if is_closed or self._has_closed_branch(family) else NO_NAMES,
            context.is_opened and is_closed,
            context.is_extended and bool(family.subtypes or family.alternatives),
        )
        return _ALONE if narrowed == _ALONE else narrowed

    def _has_closed_branch(self, family: Family) -> bool:
        return any(self._families.of(mapping(branch)).admitted is not None for branch in family.alternatives)


def _is_text(value: Any) -> bool:
    return type(value) is str and value != ""


def _reclose(schema: JsonObject, names: frozenset[str] | None) -> None:
    if schema.get("additionalProperties") is False and "patternProperties" not in schema:
        del schema["additionalProperties"]
    if names is not None:
        own = schema.get("properties", {})
        schema["properties"] = own | {name: {} for name in sorted(names) if name not in own}
        schema["additionalProperties"] = False


def _required(schema: JsonObject) -> list[str]:
    """Older habits put `required: true` on the property itself."""
    properties = mapping(schema.get("properties")).items()
    marked = [name for name, part in properties if type(part) is dict and part.get("required") is True]
    return list(dict.fromkeys(as_texts(sequence(schema.get("required"))) + marked))


def _modernise(schema: JsonObject) -> None:
    if "oneOf" in schema:
        # Real documents list alternatives that overlap, and their APIs accept a value that fits several.
        alternatives = schema.pop("oneOf")
        if "anyOf" in schema:
            schema.setdefault("allOf", []).append({"anyOf": alternatives})
        else:
            schema["anyOf"] = alternatives
    for exclusive, inclusive in _BOUNDS:
        if type(schema.get(exclusive)) is bool and schema.pop(exclusive) and inclusive in schema:
            schema[exclusive] = schema.pop(inclusive)
    if schema.get("type") == "file":
        schema |= {"type": "string", "format": "binary"}
    if type(schema.get("examples", [])) is not list:
        del schema["examples"]
    if "enum" in schema:
        _reconcile_enum(schema)


def _reconcile_enum(schema: JsonObject) -> None:
    """An enum whose values are not of the stated type would refuse every value."""
    values, kind = sequence(schema["enum"]), schema.get("type")
    if not values:
        del schema["enum"]
    elif kind == "string":
        schema["enum"] = [to_json(value) if isinstance(value, int | float) else value for value in values]
    elif kind == "array" and not any(type(value) is list for value in values):
        schema["items"] = {"enum": schema.pop("enum")} | mapping(schema.get("items"))
    elif kind in ("integer", "number", "boolean", "object") and all(type(value) is str for value in values):
        del schema["type"]


def _or_null(schema: JsonObject) -> JsonObject:
    if not _NO_PLACE_FOR_NULL.isdisjoint(schema):
        notes = {key: schema.pop(key) for key in _NOTES if key in schema}
        return notes | {"anyOf": [schema, {"type": "null"}]}
    if "anyOf" in schema:
        schema["anyOf"].append({"type": "null"})
    if (kinds := as_texts(schema.get("type"))) and "null" not in kinds:
        schema["type"] = [*kinds, "null"]
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
