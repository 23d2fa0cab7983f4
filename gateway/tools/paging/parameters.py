"""The arguments by which an operation moves through a list."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import facets, fields_of, sequence, type_names
from rushlight.gateway.config.source_table import PagingTable
from rushlight.gateway.tools.paging import names
from rushlight.gateway.tools.paging.envelope import Path

_GROUP_DEPTH = 2  # `body.page.size`
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,30}")
_OF_CURSORS = re.compile(r"cursor|token|opaque|previous (re|call)", re.I)
_OF_TIME = re.compile(r"\b(date|time|timestamp|epoch|year|seconds)\b", re.I)


def whole_number(value: Any) -> int | None:
    """Text counts too: headers, queries and protobuf's 64-bit integers are written that way."""
    if isinstance(value, str):
        return int(value) if _WHOLE_NUMBER.fullmatch(value) else None
    return value if type(value) is int else None


class Position(Struct, frozen=True):
    """The call that gives one page."""

    arguments: JsonObject
    carried: Mapping[str, str] = {}
    """The query parameters that the document lacks."""


class Parameter(Struct, frozen=True):
    """A place among the arguments. One with no `schemas` is not declared, and is carried."""

    path: Path
    schemas: tuple[JsonObject, ...] = ()

    def keyword(self, name: str) -> Any:
        return next((schema[name] for schema in self.schemas if schema.get(name) is not None), None)

    def allows(self, *types: str) -> bool:
        declared = {name for schema in self.schemas for name in type_names(schema)}
        return not declared or not declared.isdisjoint(types)

    @property
    def description(self) -> str:
        return str(self.keyword("description") or "")

    @property
    def default(self) -> int | None:
        return whole_number(self.keyword("default"))

    @property
    def maximum(self) -> int | None:
        if choices := [n for one in sequence(self.keyword("enum")) if (n := whole_number(one))]:
            return max(choices)
        if isinstance(bound := self.keyword("exclusiveMaximum"), int | float) and bound > 1:
            return int(bound) - 1
        return int(bound) if isinstance(bound := self.keyword("maximum"), int | float) else None

    def read(self, position: Position) -> Any:
        value: Any = position.arguments if self.schemas else dict(position.carried)
        for name in self.path:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def moved(self, position: Position, value: Any) -> Position:
        """With `value` here, in a type that the schema allows. None takes it out."""
        if not self.schemas:
            return replace(position, carried=_with(dict(position.carried), self.path, _text(value)))
        return replace(position, arguments=_with(position.arguments, self.path, self._typed(value)))

    def _typed(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value if self.allows("integer", "number", "array") else _text(value)
        if self.allows("string"):
            return value
        if self.allows("boolean") and value.lower() in ("true", "false"):
            return value.lower() == "true"
        return value if (number := whole_number(value)) is None else number


class Parameters(Struct, frozen=True):
    """By role. One argument may have two: `after` takes a cursor or an id, whichever the reply offers."""

    page: Parameter | None = None
    offset: Parameter | None = None
    cursor: Parameter | None = None
    after: Parameter | None = None
    size: Parameter | None = None

    @property
    def can_move(self) -> bool:
        return bool(self.page or self.offset or self.cursor or self.after)

    @property
    def moving(self) -> list[Parameter]:
        return [one for one in (self.page, self.offset, self.cursor, self.after) if one]


def declared(schema: JsonObject) -> dict[Path, Parameter]:
    """The top-level arguments, and those in a body or in an object that groups paging's."""
    return {one.path: one for one in _walk(schema, (), [schema])}


def find_parameters(known: Mapping[Path, Parameter], route: str, table: PagingTable) -> Parameters:
    """`route` is the operation's path, whose variables name a thing and never a page."""
    by_name: dict[str, Parameter] = {}
    for path, one in sorted(known.items(), key=lambda pair: len(pair[0])):
        if f"{{{path[0]}}}" not in route:
            by_name.setdefault(names.plain("".join(path[-2:])), one)
            by_name.setdefault(names.plain(path[-1]), one)

    def first(candidates: tuple[str, ...], *types: str) -> Parameter | None:
        found = (by_name[name] for name in candidates if name in by_name)
        return next((one for one in found if one.allows(*types) and not _is_time(one)), None)

    def spelled(name: str | None) -> Parameter | None:
        if name is None:
            return None
        return next((one for path, one in known.items() if ".".join(path) == name), Parameter((name,)))

    size = first(names.SIZE, "integer", "number", "string")
    vague_size = first(names.VAGUE_SIZE, "integer", "number")
    moving = [spelled(name) for name in (table.page, table.offset, table.cursor, table.after)]
    if not any(moving):
        offset = first(names.OFFSET, "integer", "number") or first(names.OFFSET, "string")
        if (size or vague_size) and not is_relay(known):
            offset = offset or first(names.VAGUE_OFFSET, "integer")
        after = first(names.AFTER, "string", "integer") or first(("after",), "string", "integer")
        if after and "link header" in after.description.lower():
            after = None
        cursor = first(names.CURSOR, "string") or first(("cursor",), "integer")
        page = first(names.PAGE, "integer", "number", "string")
        if cursor and not cursor.allows("integer", "number") and _OF_CURSORS.search(cursor.description):
            page, offset = (None if one == cursor else one for one in (page, offset))
        moving = [page, offset, cursor, after]
    if any(moving) and vague_size not in moving:
        size = size or vague_size
    page, offset, cursor, after = moving
    return Parameters(page, offset, cursor, after, spelled(table.size) or size)


def is_relay(known: Mapping[Path, Parameter]) -> bool:
    """Beside `after`, `first` is the size of a page and no offset."""
    return ("first",) in known and ("after",) in known


def _walk(root: JsonObject, path: Path, schemas: list[Any]) -> Iterator[Parameter]:
    for name, own in fields_of(root, *schemas).items():
        yield Parameter((*path, name), tuple(facets(root, *own)) or ({},))
        if len(path) < _GROUP_DEPTH and names.plain(name) in names.GROUPS:
            yield from _walk(root, (*path, name), own)


def _is_time(parameter: Parameter) -> bool:
    if names.plain(parameter.path[-1]) not in (*names.VAGUE_OFFSET, "after", "startat"):
        return False
    words = f"{parameter.keyword('format')} {parameter.description}"
    return bool(_OF_TIME.search(words)) and not re.search("cursor|pagina|offset", words, re.I)


def _text(value: Any) -> str | None:
    return None if value is None else str(value)


def _with(holder: Any, path: Path, value: Any) -> Any:
    if value is None and not (isinstance(holder, dict) and path[0] in holder):
        return holder
    changed = dict(holder) if isinstance(holder, dict) else {}
    inner = _with(changed.get(path[0]), path[1:], value) if path[1:] else value
    if inner is None:
        del changed[path[0]]
    else:
        changed[path[0]] = inner
    return changed
