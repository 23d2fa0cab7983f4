"""What an operation's schema says of each argument, as far as a rule needs to know."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import facets, fields_of, mapping, sequence, type_names
from rushlight.catalogue.text import exact_number, to_json
from rushlight.policies.condition_text import Path

ABSENT: Any = object()

_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,3})?")
_BOOLEANS = dict.fromkeys(("true", "1", "yes", "on"), True) | dict.fromkeys(
    ("false", "0", "no", "off"), False
)
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


class Argument(NamedTuple):
    """A place among the arguments."""

    shape: "Shape"
    is_declared: bool
    """Otherwise it is in an object that takes any key."""


class Shape:
    """All the schemas that may apply to one value. Its parts are worked out on first use."""

    def __init__(
        self,
        root: JsonObject,
        schemas: Sequence[Any] | None = None,
        known: dict[tuple[int, ...], "Shape"] | None = None,
    ) -> None:
        self._root, self._is_root = root, schemas is None
        self._facets = list(facets(root, *([root] if schemas is None else schemas)))
        self._known = {} if known is None else known  # So a recursive schema has finitely many shapes.
        self.default = next((facet["default"] for facet in self._facets if "default" in facet), ABSENT)

    @cached_property
    def types(self) -> frozenset[str]:
        """Empty if it may be anything."""
        names = {name for facet in self._facets for name in type_names(facet)}
        for facet in self._facets:
            listed = [facet["const"]] if "const" in facet else sequence(facet.get("enum"))
            names.update(_TYPES.get(type(value), "null") for value in listed)
        return frozenset(names)

    def allows(self, *types: str) -> bool:
        return not self.types or not self.types.isdisjoint(types)

    @cached_property
    def fields(self) -> dict[str, "Shape"]:
        return {name: self._of(schemas) for name, schemas in fields_of(self._root, *self._facets).items()}

    def field(self, name: str) -> "Shape":
        return self.fields.get(name) or self._others

    def at(self, path: Path) -> Argument | None:
        """None if the schema lists its keys, and this is not among them."""
        shape, is_declared = self, True
        for name in path:
            if name not in shape.fields and not shape._is_open:
                return None
            shape, is_declared = shape.field(name), is_declared and name in shape.fields
        return Argument(shape, is_declared)

    def filled(self, value: Any) -> Any:
        """With the declared defaults of whatever is left out, at any depth."""
        if value is ABSENT:
            return self.default
        if isinstance(value, list):
            return [self._items.filled(item) for item in value]
        if not isinstance(value, dict):
            return value
        return self._defaults | {key: self.field(key).filled(item) for key, item in value.items()}

    def typed(self, value: Any) -> Any:
        """With text as the number or boolean that it spells, wherever the schema allows one."""
        if isinstance(value, dict):
            return {key: self.field(key).typed(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._items.typed(item) for item in value]
        if isinstance(value, Decimal):
            return float(value)
        if isinstance(value, str):
            text = value.strip().lower()
            if self.allows("integer", "number") and _NUMBER.fullmatch(text):
                return int(text) if text.lstrip("+-").isdigit() else exact_number(text)
            if self.allows("boolean"):
                return _BOOLEANS.get(text, value)
        return value

    def of_text(self, text: str) -> Any:
        """The value that a server takes from a URL."""
        return text if self.allows("string") else self.typed(text)

    def worded(self, value: Any) -> Any:
        """With numbers and booleans as text, wherever the schema allows that."""
        if isinstance(value, dict):
            return {key: self.field(key).worded(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._items.worded(item) for item in value]
        if isinstance(value, int | float | Decimal) and self.allows("string"):
            return to_json(value).removesuffix(".0")
        return value

    @cached_property
    def _defaults(self) -> JsonObject:
        return {name: shape.default for name, shape in self.fields.items() if shape.default is not ABSENT}

    @cached_property
    def _items(self) -> "Shape":
        return self._of([facet["items"] for facet in self._facets if "items" in facet])

    @cached_property
    def _others(self) -> "Shape":
        return self._of([facet.get("additionalProperties") for facet in self._facets])

    @cached_property
    def _is_open(self) -> bool:
        """Most documents leave objects open by oversight, so one that lists keys has to say so."""
        return (not self._is_root and not self.fields and self.allows("object")) or any(
            facet.get(keyword, False) is not False
            for facet in self._facets
            for keyword in ("additionalProperties", "unevaluatedProperties", "patternProperties")
        )

    def _of(self, schemas: list[Any]) -> "Shape":
        schemas = [schema for schema in schemas if mapping(schema)]
        if (key := tuple(map(id, schemas))) not in self._known:
            self._known[key] = Shape(self._root, schemas, self._known)
        return self._known[key]
