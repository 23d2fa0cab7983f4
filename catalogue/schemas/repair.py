"""Makes a faulty schema compile, by leaving out just what is wrong with it."""

from functools import lru_cache
from typing import Any

import jsonschema_rs

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas import budget
from rushlight.catalogue.schemas.structure import (
    CONSTRAINTS,
    SCHEMA_LISTS,
    SCHEMA_MAPS,
    SCHEMA_VALUES,
    required_names,
    resolve,
    sequence,
)

LINEAR = jsonschema_rs.RegexOptions()
BACKTRACKING = jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000)
BACKTRACKING_CHARACTERS = 8_192
"""One look-around step may read the whole string, which the backtrack limit does not count."""

_LATEST = "https://json-schema.org/draft/2020-12/schema"
_DRAFTS = {
    "draft-04": "http://json-schema.org/draft-04/schema#",
    "draft-06": "http://json-schema.org/draft-06/schema#",
    "draft-07": "http://json-schema.org/draft-07/schema#",
    "2019-09": "https://json-schema.org/draft/2019-09/schema",
}
_DRAFT_4_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}  # Each needs the other.


def repaired(root: JsonObject) -> JsonObject:
    """The well-formed assertions of `root`. A reference that leads nowhere in it allows anything."""
    return _Repair(root).run()


class _Repair:
    def __init__(self, root: JsonObject) -> None:
        self._root = root
        declared = str(root.get("$schema"))
        self._draft = next((uri for mark, uri in _DRAFTS.items() if mark in declared), _LATEST)
        self._numbers: dict[int, int] = {}
        self._targets: list[Any] = []

    def run(self) -> JsonObject:
        schema = self._object(self._root)
        # The list grows while it is read, so a long chain of references needs no recursion.
        definitions = {str(number): self._schema(target) for number, target in enumerate(self._targets)}
        return {"$schema": self._draft, **schema, "$defs": definitions}

    def _schema(self, schema: Any) -> JsonObject:
        if isinstance(schema, dict):
            return self._object(schema)
        return {"not": {}} if schema is False else {}

    def _object(self, schema: JsonObject) -> JsonObject:
        if self._draft == _LATEST and isinstance(schema.get("items"), list):
            # A draft 7 tuple, in a schema that does not say which draft it follows.
            schema = schema | {"prefixItems": schema["items"], "items": schema.get("additionalItems", True)}
        kept: JsonObject = {}
        for keyword, value in schema.items():
            if keyword in CONSTRAINTS:
                kept |= self._constraint(schema, keyword)
            elif (applied := self._applicator(keyword, value)) is not None:
                kept[keyword] = applied
        if "pattern" in kept and not _compiles(kept["pattern"], linear=True):
            kept["allOf"] = [*kept.get("allOf", ()), _on_short_strings(kept.pop("pattern"))]
        if isinstance(patterns := schema.get("patternProperties"), dict) and (
            len(patterns) > len(kept["patternProperties"])
        ):
            # The names that a lost pattern allowed must not become unknown ones.
            kept.pop("additionalProperties", None)
            kept.pop("unevaluatedProperties", None)
        return kept

    def _constraint(self, schema: JsonObject, keyword: str) -> JsonObject:
        value = schema[keyword]
        if keyword == "pattern":
            sound = isinstance(value, str) and _compiles(value, linear=False)
            return {keyword: value} if sound else {}
        if keyword in ("required", "type") and isinstance(value, list):
            value = list(dict.fromkeys(required_names({"required": value})))
        bound = _DRAFT_4_BOUNDS.get(keyword, "")
        context = {bound: schema[bound]} if bound and bound in schema else {}
        return {keyword: value} if self._well_formed({**context, keyword: value}) else {}

    def _applicator(self, keyword: str, value: Any) -> Any:
        if keyword == "$ref":
            return self._reference(value)
        if keyword in SCHEMA_MAPS and isinstance(value, dict):
            return self._map(keyword, value)
        if keyword in SCHEMA_LISTS and sequence(value) and self._well_formed({keyword: [{}]}):
            return [self._schema(item) for item in value]
        if keyword in SCHEMA_VALUES and isinstance(value, dict | bool):
            is_flag = isinstance(value, bool) and self._well_formed({keyword: value})
            return value if is_flag else self._schema(value)
        return None

    def _map(self, keyword: str, members: JsonObject) -> JsonObject:
        if keyword == "patternProperties":
            members = {key: item for key, item in members.items() if _compiles(key, linear=True)}
        return {
            key: item
            if isinstance(item, list) and self._well_formed({keyword: {key: item}})
            else self._schema(item)
            for key, item in members.items()
        }

    def _reference(self, reference: Any) -> str | None:
        target = resolve(self._root, reference)
        if target is None:
            return None
        if id(target) not in self._numbers:
            self._numbers[id(target)] = len(self._targets)
            self._targets.append(target)
        return f"#/$defs/{self._numbers[id(target)]}"

    def _well_formed(self, keywords: JsonObject) -> bool:
        try:
            return jsonschema_rs.meta.is_valid({"$schema": self._draft, **keywords})
        except ValueError:  # Not JSON at all.
            return False


def _on_short_strings(pattern: str) -> JsonObject:
    short = {"maxLength": BACKTRACKING_CHARACTERS}
    return {"if": short | {budget.KEYWORD: True}, "then": {"pattern": pattern}, "else": short}


@lru_cache(maxsize=1_024)
def _compiles(pattern: str, *, linear: bool) -> bool:
    try:
        jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=LINEAR if linear else BACKTRACKING)
    except ValueError:
        return False
    return True
