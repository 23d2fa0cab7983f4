"""Makes a faulty schema compile, by mending or leaving out just what is wrong with it."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import jsonschema_rs

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.patterns import compiles
from rushlight.catalogue.schemas.references import REFERENCES, UNEVALUATED, References
from rushlight.catalogue.schemas.structure import (
    CONSTRAINTS,
    SCHEMA_LISTS,
    SCHEMA_MAPS,
    SCHEMA_VALUES,
    UNIONS,
    required_names,
    sequence,
)
from rushlight.catalogue.text import encode_json, from_json

StandIn = Callable[[JsonObject], JsonObject]
"""Given a piece of the schema that is to be checked separately, gives what takes its place."""

_LATEST = "https://json-schema.org/draft/2020-12/schema"
_DRAFTS = {
    "draft-04": "http://json-schema.org/draft-04/schema#",
    "draft-06": "http://json-schema.org/draft-06/schema#",
    "draft-07": "http://json-schema.org/draft-07/schema#",
    "2019-09": "https://json-schema.org/draft/2019-09/schema",
}
_DRAFT_4_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}  # Each needs the other.
_LIMITS = CONSTRAINTS - {"type", "enum", "const", "required", "dependentRequired", "pattern"}
_SAME_VALUE = frozenset({*UNIONS, "allOf", "if", "then", "else", "dependentSchemas", "dependencies"})


class Repair:
    """Gives the well-formed assertions of one piece of `root`.

    A reference that leads nowhere allows anything. Each pattern and each reference's target goes to
    `stand_in`, unless one of the `UNEVALUATED` keywords has to see into it.
    """

    def __init__(self, root: JsonObject, references: References, stand_in: StandIn) -> None:
        self._references, self._stand_in = references, stand_in
        declared = str(root.get("$schema"))
        self._draft = next((uri for mark, uri in _DRAFTS.items() if mark in declared), _LATEST)
        self._numbers: dict[int, int] = {}
        self._targets: list[Any] = []

    def of(self, piece: JsonObject) -> JsonObject:
        schema = self._object(piece, watched=False, is_piece=True)
        # The list grows while it is read, so a long chain of references needs no recursion.
        definitions = {str(n): self._schema(target, watched=True) for n, target in enumerate(self._targets)}
        return {"$schema": self._draft, **schema, "$defs": definitions}

    def _schema(self, schema: Any, *, watched: bool) -> JsonObject:
        """`watched`: one of the `UNEVALUATED` keywords applies to the same value from further out."""
        if not isinstance(schema, dict):
            return {"not": {}} if schema is False else {}
        if not watched and not UNEVALUATED.isdisjoint(schema):
            return self._stand_in(schema)
        return self._object(schema, watched=watched)

    def _object(self, schema: JsonObject, *, watched: bool, is_piece: bool = False) -> JsonObject:
        watched = watched or not UNEVALUATED.isdisjoint(schema)
        more = [self._reference(schema, keyword, watched) for keyword in REFERENCES if keyword in schema]
        if any(more) and "draft-0" in self._draft:  # These drafts ignore what stands beside a reference.
            return {"allOf": more}
        schema = self._mended(schema)
        kept: JsonObject = {}
        for keyword, value in schema.items():
            if keyword in CONSTRAINTS:
                kept |= self._constraint(schema, keyword)
            elif (
                applied := self._applicator(keyword, value, watched and keyword in _SAME_VALUE)
            ) is not None:
                kept[keyword] = applied
        if "pattern" in kept and not (is_piece and len(schema) == 1):
            more.append(self._stand_in({"pattern": kept.pop("pattern")}))
        if more:
            kept["allOf"] = [*kept.get("allOf", ()), *more]
        if isinstance(patterns := schema.get("patternProperties"), dict) and (
            len(patterns) > len(kept["patternProperties"])
        ):
            # The names that a lost pattern allowed must not become unknown ones.
            kept.pop("additionalProperties", None)
            kept.pop("unevaluatedProperties", None)
        return kept

    def _mended(self, schema: JsonObject) -> JsonObject:
        """What its author plainly meant, and what a reader of its details would take it to mean."""
        schema = {key: _unquoted(value) if key in _LIMITS else value for key, value in schema.items()}
        if self._draft == _LATEST and isinstance(schema.get("items"), list):
            # A draft 7 tuple, in a schema that does not say which draft it follows.
            schema |= {"prefixItems": schema["items"], "items": schema.get("additionalItems", True)}
        for exclusive, bound in _DRAFT_4_BOUNDS.items():
            if schema.get(exclusive) is True and bound in schema and self._draft != _DRAFTS["draft-04"]:
                schema[exclusive] = schema.pop(bound)
        return schema

    def _constraint(self, schema: JsonObject, keyword: str) -> JsonObject:
        value = schema[keyword]
        if keyword == "pattern":
            sound = isinstance(value, str) and compiles(value, linear=False)
            return {keyword: value} if sound else {}
        if keyword in ("required", "type") and isinstance(value, list):
            value = list(dict.fromkeys(required_names({"required": value})))
        bound = _DRAFT_4_BOUNDS.get(keyword, "")
        context = {bound: schema[bound]} if bound and bound in schema else {}
        return {keyword: value} if self._well_formed({**context, keyword: value}) else {}

    def _applicator(self, keyword: str, value: Any, watched: bool) -> Any:
        if keyword in SCHEMA_MAPS and isinstance(value, dict):
            return self._map(keyword, value, watched)
        if keyword in SCHEMA_LISTS and sequence(value) and self._well_formed({keyword: [{}]}):
            return [self._schema(item, watched=watched) for item in value]
        if keyword in SCHEMA_VALUES and isinstance(value, dict | bool):
            is_flag = isinstance(value, bool) and self._well_formed({keyword: value})
            return value if is_flag else self._schema(value, watched=watched)
        return None

    def _map(self, keyword: str, members: JsonObject, watched: bool) -> JsonObject:
        if keyword == "patternProperties":
            members = {key: item for key, item in members.items() if compiles(key, linear=False)}
        return {
            key: item
            if isinstance(item, list) and self._well_formed({keyword: {key: item}})
            else self._schema(item, watched=watched)
            for key, item in members.items()
        }

    def _reference(self, holder: JsonObject, keyword: str, watched: bool) -> JsonObject:
        target = self._references.target(holder, keyword)
        if not isinstance(target, dict):
            return self._schema(target, watched=watched)
        if not watched:
            return self._stand_in(target)
        if id(target) not in self._numbers:
            self._numbers[id(target)] = len(self._targets)
            self._targets.append(target)
        return {"$ref": f"#/$defs/{self._numbers[id(target)]}"}

    def _well_formed(self, keywords: JsonObject) -> bool:
        try:
            return _fits_its_draft(encode_json({"$schema": self._draft, **keywords}))
        except (TypeError, ValueError):  # Not JSON at all.
            return False


@lru_cache(maxsize=1_024)
def _fits_its_draft(schema: bytes) -> bool:
    return jsonschema_rs.meta.is_valid(from_json(schema))


def _unquoted(limit: Any) -> Any:
    """`"50"` as 50, and `"true"` as true."""
    if isinstance(limit, str):
        with suppress(ValueError, RecursionError):
            return from_json(limit.removeprefix("+"))
    return limit
