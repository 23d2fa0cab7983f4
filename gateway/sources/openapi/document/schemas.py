"""Turns the schema dialects of OpenAPI into JSON Schema 2020-12 that stands alone."""

import zlib
from collections.abc import Callable
from typing import Any, Literal

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import mapping, sequence
from rushlight.catalogue.text import to_json
from rushlight.gateway.sources.openapi.document.values import as_texts, is_true

Lookup = Callable[[str], tuple[str, Any] | None]
"""For a reference, its key in `$defs` and its target; or None if it leads nowhere."""
Use = tuple[str, frozenset[str]]
"""A reference, and the properties that a schema combined with it leaves out."""

_MAX_ANCESTRY = 64  # Steps of `allOf` and `$ref`. No limit on nesting bounds a chain of references.
_NONE: frozenset[str] = frozenset()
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
_BOUNDS = (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum"))


def is_file(schema: JsonObject) -> bool:
    """Whether it stands for raw bytes, as any version says it. No reference is followed."""
    if schema.get("format") in ("binary", "file") or schema.get("type") == "file":
        return True
    media_type = schema.get("contentMediaType")
    is_text = type(media_type) is not str or media_type.startswith("text/") or media_type.endswith("json")
    return not is_text and "contentEncoding" not in schema


class Converter:
    """Converts each target once, and shares the result: nothing may change what this returns."""

    def __init__(
        self, lookup: Lookup, left_out: Literal["readOnly", "writeOnly"], ref_siblings: bool
    ) -> None:
        self._lookup, self._left_out, self._ref_siblings = lookup, left_out, ref_siblings
        self._definitions: dict[Use, tuple[Any, list[Use]]] = {}
        self._properties: dict[str, tuple[frozenset[str], frozenset[str]]] = {}

    def inline(self, schema: Any, uses: list[Use]) -> JsonObject:
        """As `convert`, but a schema that only refers to another is replaced by it."""
        seen = set()
        while type(ref := mapping(schema).get("$ref")) is str and ref not in seen:
            if (self._ref_siblings and schema.keys() - _BESIDE_REF) or not (found := self._lookup(ref)):
                break
            seen.add(ref)
            schema = mapping(found[1]) | {k: v for k, v in schema.items() if k in _BESIDE_REF and k != "$ref"}
        return mapping(self.convert(schema, uses))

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

    def convert(self, schema: Any, uses: list[Use], hidden: frozenset[str] = _NONE) -> Any:
        """Adds the references that the result makes to `uses`."""
        if type(schema) is not dict:
            return schema if type(schema) is bool else {}
        if "$ref" in schema and not self._ref_siblings:
            schema = {key: value for key, value in schema.items() if key in _BESIDE_REF}
        if "properties" in schema or "allOf" in schema or ("$ref" in schema and len(schema) > 1):
            hidden |= self._property_names(schema)[1]
        result: JsonObject = {}
        for keyword, value in schema.items():
            if keyword in _KEPT or (keyword in ("title", "description") and value and type(value) is str):
                result[keyword] = value
            elif keyword == "$ref" and type(value) is str:
                uses.append(use := (value, self._newly_hidden(value, hidden)))
                result[keyword] = f"#/$defs/{self._key(use)}"
            elif keyword in _NAMED_SCHEMAS:
                named = mapping(value).items()
                result[keyword] = {name: self.convert(s, uses) for name, s in named if name not in hidden}
            elif keyword in ("items", "prefixItems") and type(value) is list:
                # A list of one is meant as the schema of every item.
                parts = [self.convert(part, uses) for part in value]
                result |= (
                    {"items": parts[0]} if keyword == "items" and len(parts) == 1 else {"prefixItems": parts}
                )
            elif keyword in _ONE_SCHEMA:
                result[keyword] = self.convert(value, uses)
            elif keyword in _COMBINED and sequence(value):
                result[keyword] = [self.convert(part, uses, hidden) for part in value]
            elif keyword == "example" and value is not None:
                result.setdefault("examples", [value])
        if required := [name for name in _required(schema) if name not in hidden]:
            result["required"] = required
        _modernise(result)
        return _or_null(result) if is_true(schema.get("nullable") or schema.get("x-nullable")) else result

    def _key(self, use: Use) -> str:
        ref, hidden = use
        key = found[0] if (found := self._lookup(ref)) else "unknown"
        return f"{key}.{zlib.crc32(to_json(sorted(hidden)).encode()):08x}" if hidden else key

    def _definition(self, use: Use) -> tuple[Any, list[Use]]:
        if use not in self._definitions:
            _, target = self._lookup(use[0]) or ("", {})
            uses: list[Use] = []
            self._definitions[use] = self.convert(target, uses, use[1]), uses
        return self._definitions[use]

    def _newly_hidden(self, ref: str, hidden: frozenset[str]) -> frozenset[str]:
        if not hidden:
            return hidden
        mentioned, own = self._target_property_names(ref)
        return (hidden & mentioned) - own

    def _property_names(self, schema: JsonObject, depth: int = 0) -> tuple[frozenset[str], frozenset[str]]:
        """The properties that `schema` and all it extends mention, and those among them to leave out."""
        if depth > _MAX_ANCESTRY:
            return _NONE, _NONE
        properties = mapping(schema.get("properties"))
        mentioned = frozenset((*properties, *as_texts(schema.get("required"))))
        hidden = frozenset(name for name, part in properties.items() if self._is_left_out(part))
        bases = [self._property_names(mapping(part), depth + 1) for part in sequence(schema.get("allOf"))]
        if type(ref := schema.get("$ref")) is str:
            bases.append(self._target_property_names(ref, depth + 1))
        return mentioned.union(*(base[0] for base in bases)), hidden.union(*(base[1] for base in bases))

    def _target_property_names(self, ref: str, depth: int = 0) -> tuple[frozenset[str], frozenset[str]]:
        if ref not in self._properties:
            self._properties[ref] = _NONE, _NONE  # Ends a cycle.
            if found := self._lookup(ref):
                self._properties[ref] = self._property_names(mapping(found[1]), depth)
        return self._properties[ref]

    def _is_left_out(self, schema: Any, hops: int = 4) -> bool:
        if type(schema) is not dict or not hops:
            return False
        if self._left_out in schema:
            return is_true(schema[self._left_out])
        if type(ref := schema.get("$ref")) is str and (found := self._lookup(ref)):
            return self._is_left_out(found[1], hops - 1)
        return any(self._is_left_out(part, hops - 1) for part in sequence(schema.get("allOf"))[:4])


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
    if schema.keys() & {"$ref", "allOf", "not", "const"}:
        notes = {key: schema.pop(key) for key in _NOTES if key in schema}
        return notes | {"anyOf": [schema, {"type": "null"}]}
    if "anyOf" in schema:
        schema["anyOf"].append({"type": "null"})
    if (kinds := as_texts(schema.get("type"))) and "null" not in kinds:
        schema["type"] = [*kinds, "null"]
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
