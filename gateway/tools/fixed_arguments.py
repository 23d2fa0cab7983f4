"""The arguments that overrides fix, to a value or to a claim of the caller's."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.places import Path, find_place, namesakes, plain, without_place
from rushlight.catalogue.schemas.structure import facets, mapping
from rushlight.catalogue.text import clip, encode_json, from_json
from rushlight.gateway.config.source_table import Fix
from rushlight.policies.caller import Caller, claim_at
from rushlight.policies.shapes import Shape

_WORD = re.compile(r"[^.\[\]]+")
_TYPES = {
    str: ("string",),
    bool: ("boolean",),
    int: ("integer", "number"),
    list: ("array",),
    dict: ("object",),
}


class UnusableClaim(Exception):
    """The caller lacks a claim that an argument is fixed to, or it does not suit the argument."""


class _Place(Struct, frozen=True):
    path: Path
    fix: Fix
    shapes: tuple[Shape, ...]
    """Of each step. Empty if the operation does not take the argument, which then only can't be given."""
    items: Shape
    """Of the argument's own items, if it is a list."""

    def converted(self, value: Any) -> Any:
        shape = self.shapes[-1]
        if isinstance(value, list) or shape.types - {"null"} == {"array"}:
            return [_converted(item, self.items) for item in (value if isinstance(value, list) else [value])]
        return _converted(value, shape)

    def value_for(self, caller: Caller) -> Any:
        claim, shape = self.fix.claim, self.shapes[-1]
        if claim is None:
            return self.converted(self.fix.value)
        value = claim_at(caller.claims, claim)
        if value is None and claim == "sub":  # Every caller has a subject, though not every one has a token.
            value = caller.subject
        if value in (None, "", [], {}):  # An empty filter usually selects everything.
            raise UnusableClaim(f"This operation needs the claim {claim}, which you do not have.")
        if not _suits(value := self.converted(value), shape):
            raise UnusableClaim(f"Your claim {claim} is not of the type that this operation needs.")
        return value


class FixedArguments:
    """Those of one operation. Of two fixes for one place, or for a place and a part of it, the later wins."""

    def __init__(self, schema: JsonObject, fixes: Iterable[Fix], *, has_query: bool) -> None:
        self._has_query = has_query
        self._places: list[_Place] = []
        for fix, named in ((one, path) for one in fixes for path in namesakes(schema, one.path)):
            path, steps = find_place(schema, named) or (named, [])
            self._places = [one for one in self._places if not _overlap(one.path, path)]
            items = [one.get("items") for step in steps[-1:] for one in facets(schema, *step)]
            shapes = tuple(Shape(schema, step) for step in steps)
            self._places.append(_Place(path, fix, shapes, Shape(schema, items)))
        self.shown = schema
        """The schema without them."""
        for place in self._places:
            self.shown = without_place(self.shown, place.path)

    def applied(self, arguments: JsonObject, caller: Caller) -> JsonObject:
        """A copy with the fixed values. Raises `UnusableClaim`, or `invalid_arguments` for another value.

        Replacing that in silence would pass off the answer to one question as the answer to another.
        """
        for place in self._places:
            value = place.value_for(caller) if place.shapes else None
            arguments = _put(arguments, place, 0, value)
        if self._has_query:
            self._check_query(self.removed(arguments))
        return arguments

    def _check_query(self, own: JsonObject) -> None:
        """The members of every object in a query may be written side by side, as if they were parameters."""
        for place in self._places:
            is_parameter = place.shapes and not place.path[1:]  # The request itself keeps others off those.
            if place.path[0] == "body" or is_parameter:
                continue
            others = [mapping(one) for name, one in own.items() if name not in ("body", place.path[0])]
            if any(_sets_in_query(key, place.path) for other in others for key in other):
                raise _refusal(place.path)

    def hold_in(self, arguments: JsonObject, caller: Caller) -> bool:
        """Whether `arguments` have every fixed value already."""
        try:
            return self.applied(arguments, caller) == arguments
        except (UnusableClaim, ToolError):
            return False

    def removed(self, arguments: JsonObject) -> JsonObject:
        """As the caller would write them."""
        for place in self._places:
            arguments = _removed(arguments, place.path)
        return arguments

    def carried(self, carried: Mapping[str, str]) -> dict[str, str]:
        """A next URL often echoes a fixed value, so that is left out, not refused."""
        return {
            name: value
            for name, value in carried.items()
            if not any(_sets_in_query(name, place.path) for place in self._places)
        }


def _put(holder: Any, place: _Place, depth: int, value: Any) -> Any:
    # Where the schema is silent, an empty list would be valid, and would hold no fixed value.
    if isinstance(holder, list) and (not place.shapes or "array" in place.shapes[depth - 1].types):
        return [_put(item, place, depth, value) for item in holder]
    if not isinstance(holder, dict):  # Such as XML or a file, in which anything could be written.
        parent = ".".join(place.path[:depth])
        raise ToolError("invalid_arguments", f"{parent}: give an object, as the gateway fixes a part of it.")
    rest = place.path[depth:]
    name, given = rest[0], holder.get(rest[0])
    for key in holder:
        if key != name and _spells(key, rest):
            raise _refusal((*place.path[:depth], key))
    if not rest[1:]:
        if given is not None and not (place.shapes and place.converted(given) == value):
            raise _refusal(place.path)
        # Each place gets its own copy, since an operation may change its arguments.
        return holder | {name: from_json(encode_json(value))} if place.shapes else holder
    if given is not None:
        return holder | {name: _put(given, place, depth + 1, value)}
    if not place.shapes or not place.shapes[depth].allows("object"):
        return holder
    return holder | {name: made} if (made := _put({}, place, depth + 1, value)) else holder


def _removed(holder: Any, path: Path) -> Any:
    if isinstance(holder, list):
        return [_removed(item, path) for item in holder]
    if not isinstance(holder, dict):
        return holder
    return {
        key: _removed(item, path[1:]) if key == path[0] else item
        for key, item in holder.items()
        if (key,) != path
    }


def _spells(key: str, path: Path) -> bool:
    """Whether a server may read `key` as `path`, as what holds it or as a part of it: `a[0][b]`, `A.b`."""
    words = tuple(word for word in _WORD.findall(key) if not word.isdigit())
    return plain(key) == plain(path[0]) or (bool(words) and _overlap(words, path))


def _sets_in_query(key: str, path: Path) -> bool:
    return _spells(key, path) or _spells(key, path[-1:])


def _overlap(one: Path, other: Path) -> bool:
    return all(plain(a) == plain(b) for a, b in zip(one, other, strict=False))


def _suits(value: Any, shape: Shape) -> bool:
    return shape.allows(*_TYPES.get(type(value), ("number",)))


def _converted(value: Any, shape: Shape) -> Any:
    if isinstance(value, list | dict) or _suits(value, shape):
        return value
    return shape.typed(value) if isinstance(value, str) else shape.worded(value)


def _refusal(path: Path) -> ToolError:
    return ToolError(
        "invalid_arguments", f"{clip('.'.join(path), 100)}: the gateway sets this. Leave it out."
    )
