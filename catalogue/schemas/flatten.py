"""One level of a schema as a reader wants it: references followed, `allOf` merged, noise gone."""

from typing import Any

from msgspec import Struct

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import (
    ASSERTIONS,
    UNIONS,
    mapping,
    required_names,
    resolve,
    sequence,
    type_names,
)

NOTES = frozenset({"description", "title", "default", "format", "deprecated", "contentMediaType"})
_SHOWN = ASSERTIONS | NOTES
_SAYS_NOTHING: JsonObject = {
    "deprecated": False,
    "uniqueItems": False,
    "minLength": 0,
    "minItems": 0,
    "default": None,
    "description": "",
    "required": [],
}


class Flat(Struct, frozen=True):
    """The schemas inside `keywords` are as the document has them."""

    keywords: JsonObject
    reference: str | None = None
    """The `$ref` that all its assertions come from, if there is one."""
    references: list[str] = []
    """Every `$ref` that was merged into it."""
    required: frozenset[str] = frozenset()
    properties: JsonObject = {}
    """The required ones first."""
    branches: list[Any] = []


class Flattener:
    """Remembers each answer by the schema's identity, so neither may be changed afterwards."""

    def __init__(self, root: JsonObject) -> None:
        self.root = root
        self._known: dict[int, tuple[Any, Flat]] = {}  # Holding the schema keeps its id its own.

    def __call__(self, schema: Any) -> Flat:
        if id(schema) not in self._known:
            self._known[id(schema)] = schema, self._flatten(schema)
        return self._known[id(schema)][1]

    def _flatten(self, schema: Any) -> Flat:
        keywords: JsonObject = {}
        reference, references = None, []
        pending, seen = [schema], set()
        alone, nullable = True, False  # `alone`: nothing so far has asserted anything, or forked.
        while pending:
            part = pending.pop()
            if part is False:
                return Flat({"not": {}})
            if not isinstance(part, dict) or id(part) in seen:
                continue
            seen.add(id(part))
            own = {key: value for key, value in part.items() if _is_shown(key, value)}
            inner = [item for item in sequence(own.pop("allOf", None)) if _has_content(item)]
            for keyword in UNIONS:
                if len(branches := sequence(own.get(keyword))) in (1, 2):
                    others = [branch for branch in branches if not _is_null(branch, branches)]
                    if len(others) == 1:
                        del own[keyword]
                        inner += others
                        nullable |= alone and len(branches) == 2
            target = resolve(self.root, part.get("$ref"))
            alone &= NOTES.issuperset(own) and len(inner) + (target is not None) <= 1
            if target is not None:
                inner.insert(0, target)
                references.append(part["$ref"])
                if alone:
                    reference = part["$ref"]
            _merge(keywords, own)
            pending += reversed(inner)
        _fold_union(keywords)
        if "uniqueItems" in keywords and "array" not in (type_names(keywords) or ["array"]):
            del keywords["uniqueItems"]
        if nullable:
            _allow_null(keywords)
        return _flat(keywords, reference, references)


def _flat(keywords: JsonObject, reference: str | None, references: list[str]) -> Flat:
    required, given = required_names(keywords), mapping(keywords.get("properties"))
    properties = {name: given[name] for name in required if name in given} | given
    branches = [branch for keyword in UNIONS for branch in sequence(keywords.get(keyword))]
    return Flat(keywords, reference, references, frozenset(required), properties, branches)


def _is_shown(keyword: str, value: Any) -> bool:
    if keyword in ("description", "title") and not isinstance(value, str):
        return False
    return keyword in _SHOWN and not (keyword in _SAYS_NOTHING and value == _SAYS_NOTHING[keyword])


def _has_content(schema: Any) -> bool:
    return schema is False or bool(mapping(schema))


def _is_null(branch: Any, branches: list[Any]) -> bool:
    keywords = mapping(branch)
    if type_names(keywords) == ["null"] or keywords.get("enum") == [None]:
        return True
    # OpenAPI 3.0 has no null type, so generators pair a reference with an empty nullable object.
    beside_reference = any("$ref" in mapping(other) for other in branches)
    return beside_reference and keywords == {"type": ["object", "null"]}


def _merge(merged: JsonObject, part: JsonObject) -> None:
    for keyword, value in part.items():
        present = merged.setdefault(keyword, value)
        if present is value or keyword in NOTES:
            continue
        if keyword == "properties":
            first, second = mapping(present), mapping(value)
            both = {name: _both(first[name], second[name]) for name in first.keys() & second.keys()}
            # A name that is listed only to be allowed takes its place from the part that describes it.
            described = {name: schema for name, schema in first.items() if schema != {} or name not in both}
            merged[keyword] = described | second | both
        elif keyword == "required":
            merged[keyword] = list(dict.fromkeys(required_names(merged) + required_names(part)))
        elif keyword == "type" and (shared := [t for t in type_names(merged) if t in type_names(part)]):
            merged[keyword] = _type(shared)
        elif present != value:
            merged.setdefault("allOf", []).append({keyword: value})


def _both(first: Any, second: Any) -> Any:
    return second if first == {} else first if second == {} else {"allOf": [first, second]}


def _fold_union(keywords: JsonObject) -> None:
    """Alternatives that are bare types become one `type`, and bare values one `enum`."""
    for keyword in UNIONS:
        branches = sequence(keywords.get(keyword))
        if not branches or "enum" in keywords:
            continue
        if "type" not in keywords and all(mapping(branch).keys() == {"type"} for branch in branches):
            keywords["type"] = _type(
                [name for branch in keywords.pop(keyword) for name in type_names(branch)]
            )
        elif all(mapping(branch).keys() - {"type", "title"} == {"const"} for branch in branches):
            keywords["enum"] = [branch["const"] for branch in keywords.pop(keyword)]


def _allow_null(keywords: JsonObject) -> None:
    if types := type_names(keywords):
        keywords["type"] = _type([*types, "null"])
    if "const" in keywords:
        keywords["enum"] = [keywords.pop("const")]
    if (values := sequence(keywords.get("enum"))) and None not in values:
        keywords["enum"] = [*values, None]
    for keyword in UNIONS:
        if branches := sequence(keywords.get(keyword)):
            keywords[keyword] = [*branches, {"type": "null"}]


def _type(names: list[str]) -> str | list[str]:
    distinct = list(dict.fromkeys(names))
    return distinct[0] if len(distinct) == 1 else distinct
