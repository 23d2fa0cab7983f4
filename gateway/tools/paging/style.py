"""Whether a list goes on after a page, and the call that gives the next one."""

import re
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from rushlight.catalogue.operation import Operation
from rushlight.catalogue.schemas.structure import fields_of
from rushlight.gateway.calls import Result
from rushlight.gateway.config.source_table import PagingTable
from rushlight.gateway.sources.base import Definition
from rushlight.gateway.tools.paging import names
from rushlight.gateway.tools.paging.envelope import Envelope, Items, Path
from rushlight.gateway.tools.paging.next_url import applied, is_url
from rushlight.gateway.tools.paging.parameters import (
    Parameter,
    Parameters,
    Position,
    declared,
    find_parameters,
    whole_number,
)
from rushlight.gateway.tools.paging.signs import Signs, list_paths, name_of, paging_headers, read_json

_NOTHING_SPELLED = PagingTable()
_NO_WAY = "the API has more, and its way of paging is not recognised"
_FROM_ZERO = re.compile(
    r"\b(0|zero)[- ](based|indexed)|\b(start\w*|begin\w*) (at|from|with) (0|zero)\b", re.I
)
_FROM_ONE = re.compile(r"\b(1|one)[- ](based|indexed)|\b(start\w*|begin\w*) (at|from|with) (1|one)\b", re.I)


class Earlier(Struct, frozen=True):
    """What the pages before this one showed."""

    count: int | None = None
    """How many items precede this page, if that is known."""
    path: Path | None = None
    led_on: bool = False
    """One of them named its successor, so a page that names none is the last."""


class Page(Struct, frozen=True):
    """With neither `next` nor `doubt`, it is the last."""

    items: memoryview
    """A JSON array."""
    about: Items
    path: Path
    before: int | None = None
    """How many items precede it, if that is known."""
    total: int | None = None
    next: Position | None = None
    way: Literal["named", "counted", "counted from a guess"] = "counted"
    """The reply named the next page, or its place was worked out. The guess is that pages start at 1."""
    is_guess: bool = False
    """Nothing says that `next` holds anything. It has to be tried."""
    is_one_thing: bool = False
    """It is a record that happens to hold a list, and nothing else speaks of paging."""
    looks_last: bool = False
    """It is shorter than the document says that a page is, which is a strong hint and no proof."""
    doubt: str | None = None
    """Why items may be missing that no call is known to give."""


class NoList(Exception):
    """The result is not a list, or there is no telling which of its lists is meant."""


class Paging:
    """One operation's way of paging, as far as its schema and overrides show it."""

    def __init__(self, operation: Operation, definition: Definition, table: PagingTable | None) -> None:
        self.operation, self._definition = operation, definition
        self.table = table or _NOTHING_SPELLED

    @cached_property
    def known(self) -> dict[Path, Parameter]:
        return declared(self._definition.input_schema)

    @cached_property
    def parameters(self) -> Parameters:
        return find_parameters(self.known, self.operation.path, self.table)

    @cached_property
    def is_expected(self) -> bool:
        """Whether anything but a reply speaks of paging."""
        return self.table is not _NOTHING_SPELLED or bool(self.parameters.moving or self.parameters.size)

    async def page(self, result: Result, position: Position, earlier: Earlier) -> Page:
        """Raises `NoList`, or `too_large`."""
        if result.note.get("status") == 204:
            data, envelope = b"", Envelope()
        elif found := await read_json(result):
            data, envelope = found
        else:
            raise NoList("its result is not JSON")
        path = self._items_path(envelope, earlier)
        signs = Signs.of(envelope, path or (), result.headers, self.table)
        items = None if path is None else dict(envelope.lists).get(path)
        if not (items and items.count) and signs.is_failure:
            raise NoList("its result reports an error")
        if items is None and not self._is_empty_list(envelope, signs, earlier):
            raise NoList("its result holds no list")
        page = Page(
            memoryview(data)[items.start : items.end] if items else memoryview(b"[]"),
            items or Items(),
            path or (),
        )
        if "id" in signs.values and not (self.is_expected or paging_headers(result.headers)):
            page = replace(page, is_one_thing=not any(map(is_url, signs.onward().values())))
        return page if self.table.whole else _Reading(self, page, signs, position, earlier).page()

    async def named_next(self, result: Result, position: Position) -> Position | None:
        """For a result whose items can't be found, such as CSV with a `Link` header. Raises `too_large`."""
        found = await read_json(result)
        signs = Signs.of(found[1] if found else Envelope(), (), result.headers, self.table)
        return _Reading(self, Page(memoryview(b"[]"), Items(), ()), signs, position, Earlier()).page().next

    def _items_path(self, envelope: Envelope, earlier: Earlier) -> Path | None:
        if spelled := self.table.items:
            return next((path for path, _ in envelope.lists if ".".join(path) == spelled), None)
        if earlier.path is not None:
            return earlier.path
        paths = list_paths(envelope, self.operation.name)
        if len(paths) > 1:
            raise NoList(f"its result holds several lists ({', '.join('.'.join(p)[:40] for p in paths[:5])})")
        return paths[0] if paths else None

    def _is_empty_list(self, envelope: Envelope, signs: Signs, earlier: Earlier) -> bool:
        """Go writes an empty list as null, and HAL and protobuf leave it out."""
        if envelope.values == [((), None)]:
            return True
        if earlier.path is None and list_paths(envelope, "") and self.table.items:
            return False
        if signs.number(names.TOTAL) == 0 and "id" not in signs.values:
            return True
        return (self.is_expected or earlier.path is not None) and not signs.unexplained

    @cached_property
    def promises_next(self) -> bool:
        """Whether the document gives its result a field for the next page, so that none means the end."""
        schema = (self._definition.returns and self._definition.returns()) or {}
        paths: list[Path] = []
        for name, own in fields_of(schema, schema).items():
            paths += [(name,), *((name, inner) for inner in fields_of(schema, *own))]
        return any(names.NEXT.fullmatch(name_of(path, ()) or "") for path in paths)

    @cached_property
    def first_page(self) -> int | None:
        """The number of the first page, if the document or an override says."""
        if self.table.first_page is not None or not (page := self.parameters.page):
            return self.table.first_page
        if page.default in (0, 1):
            return page.default
        if _FROM_ZERO.search(page.description):
            return 0
        return 1 if page.keyword("minimum") == 1 or _FROM_ONE.search(page.description) else None

    def at_url(self, url: str, position: Position) -> Position | None:
        """None if this operation cannot be given its query."""
        variables = re.findall(r"\{([^{}]*)\}", self.operation.path)
        settled = {name.lower() for name in self._definition.fixed}
        settled |= {name.lower() for name in variables if (name,) in self.known}
        moved = applied(url, position, self.known, self.parameters, settled)
        can_go = self.operation.method or not moved.carried  # Only HTTP has a query.
        return moved if can_go and "=" in url.partition("?")[2] else None

    def is_valid_place(self, parameter: Parameter | None) -> bool:
        return bool(parameter and (parameter.schemas or self.operation.method))


class _Reading:
    """Weighs one reply's signs. Whatever says that there is more outweighs whatever hints at the end."""

    def __init__(
        self, paging: Paging, page: Page, signs: Signs, position: Position, earlier: Earlier
    ) -> None:
        self._paging, self._page, self._signs, self._position = paging, page, signs, position
        self._parameters, self._count = paging.parameters, page.about.count
        self._earlier = earlier
        self._before = self._items_before() if earlier.count is None else earlier.count
        self._total = self._stated_total()

    def page(self) -> Page:
        page = replace(self._onward(), before=self._before, total=self._total)
        if self._signs.flag(names.PARTIAL) and not page.next:
            return replace(page, doubt="the API says that it left items out")
        return page

    def _onward(self) -> Page:
        page, more = self._page, self._signs.more()
        leads = self._leads()
        # A last page may still have a cursor, by which to ask later for what is new.
        if leads and (more is not False or self._signs.values.get("nextlink")):
            if (moved := self._named(leads)) and moved != self._position:
                return replace(page, next=moved, way="named")
            if moved and not self._count and not more:
                return self._last()
            if moved:
                return replace(page, doubt="the API names this same page as the next")
            more = True
        if more is False or (not more and self._signs.onward()):
            return self._last()
        if more is None:
            more = self._more_by_numbers()
        if more is False or not (more or self._count):
            return self._last()
        if not more and self._would_have_led_on():
            return page
        if self._count and (counted := self._counted(sure=bool(more))):
            return counted
        if more:
            return self._last() if self._is_short else replace(page, doubt=_NO_WAY)
        return replace(page, doubt=self._doubt())

    def _last(self) -> Page:
        if self._is_short:
            seen = (self._before or 0) + self._count
            return replace(self._page, doubt=f"the API counts {self._total} items, and gives only {seen}")
        return self._page

    @property
    def _is_short(self) -> bool:
        return self._before is not None and self._before + self._count < (self._total or 0)

    def _leads(self) -> dict[str, Any]:
        """What may name the next page, URLs first."""
        found = self._signs.onward()
        if not found and (cursor := self._parameters.cursor) and not self._is_number(cursor):
            # Some replies name the next cursor just as the argument is named, and others echo ours so.
            name = names.plain(cursor.path[-1])
            if (value := self._signs.values.get(name)) != cursor.read(self._position):
                found = {name: value}
        leads = [
            (name, value) for name, value in found.items() if value == {} or (value and value is not True)
        ]
        return dict(sorted(leads, key=lambda lead: not is_url(lead[1])))

    def _is_number(self, parameter: Parameter) -> bool:
        """Whether an argument that could be either is a page number or an offset, and no cursor."""
        if parameter not in (self._parameters.page, self._parameters.offset):
            return False
        values = self._signs.values.get(names.plain(parameter.path[-1])), parameter.read(self._position)
        return all(value is None or whole_number(value) is not None for value in values)

    def _named(self, leads: dict[str, Any]) -> Position | None:
        parameters = self._parameters
        for name, value in leads.items():
            if is_url(value):
                if moved := self._paging.at_url(value, self._position):
                    return moved
            elif value != {}:
                places = [parameters.cursor, parameters.after]
                if whole_number(value) is not None:
                    if name in ("nextpage", "nextpagenumber", "nextnumber"):
                        places.insert(0, parameters.page)
                    elif name in ("nextoffset", "nextstart", "nextstartat"):
                        places.insert(0, parameters.offset)
                    places += [parameters.page, parameters.offset]
                if place := next(filter(self._paging.is_valid_place, places), None):
                    return place.moved(self._position, value)
        return None

    def _stated_total(self) -> int | None:
        signs, count = self._signs, self._count
        total = signs.number(names.TOTAL[:-1])
        # On one thing that holds a list, such as an order, `total` and `count` mean something else.
        if total is None and ("id" not in signs.values or self._paging.is_expected):
            total = signs.number(("total",))
            if total is None and (stated := signs.number(("count",))) is not None:
                is_total = stated > count or (self._signs.onward() and not self._leads())
                total = stated if is_total and stated != self._asked_size else None
        if (remaining := signs.number(("remainingitemcount",))) is not None and self._before is not None:
            total = self._before + count + remaining
        if total is None or total < (self._before or 0) * bool(count) + count:
            return None  # It counts something else, such as this page.
        return None if total == count and (self._leads() or signs.more()) else total

    def _more_by_numbers(self) -> bool | None:
        number, pages = self._page_number(), self._signs.number(names.PAGES)
        if self._total is not None and self._before is not None:
            return self._is_short
        if pages is not None and number is not None:
            return number + (self._paging.first_page == 0) < pages
        if pages is not None and self._before == 0:
            return pages > 1
        return None

    def _would_have_led_on(self) -> bool:
        """Whether naming no next page means that there is none."""
        size = self._parameters.size
        if size and size.path[-1] == "$top":
            # OData links to the rest of what was asked for, and never past it.
            return self._count != self._asked_size
        if self._signs.suspects():
            return False
        cursor = self._parameters.cursor
        is_led = cursor and cursor != self._parameters.after and not self._is_number(cursor)
        return bool(
            self._earlier.led_on
            or (self._position.carried and all(one.schemas for one in self._parameters.moving))
            or (is_led and cursor and cursor.read(self._position) and not self._is_echoed(cursor))
            or self._paging.promises_next
        )

    def _is_echoed(self, cursor: Parameter) -> bool:
        return bool(self._signs.values.get(names.plain(cursor.path[-1])))

    def _counted(self, *, sure: bool) -> Page | None:
        """The next page by its number, its offset, or the last item's id."""
        parameters, position, page = self._parameters, self._position, self._page
        if position.carried and self._earlier.led_on:
            return None
        size = self._signs.number(names.SIZE) or (parameters.size and parameters.size.default) or 0
        is_short = self._count < min(size, self._asked_size or size)
        page = replace(page, is_guess=not sure, looks_last=is_short and not sure)
        numbered = [one for one in (parameters.offset, parameters.page) if one and self._is_number(one)]
        numbered.sort(key=lambda one: one.read(position) is None)  # The one that is in use.
        place = next(filter(self._paging.is_valid_place, numbered), None)
        if place and place == parameters.offset:
            return replace(page, next=place.moved(position, self._offset() + self._count))
        if place:
            if (number := self._page_number()) is not None:
                return replace(page, next=place.moved(position, number + 1))
            guess = 1 if place.keyword("minimum") == 0 else 2
            return replace(page, next=place.moved(position, guess), way="counted from a guess")
        last = self._signs.values.get("lastid") or page.about.last_id
        is_backwards = any(names.plain(name) == names.BACKWARDS for name in position.arguments)
        if (after := parameters.after) and self._paging.is_valid_place(after) and last and not is_backwards:
            return replace(page, next=after.moved(position, last))
        return None

    def _doubt(self) -> str | None:
        """Of a page that says nothing, and whose successor can't be worked out."""
        parameters, count = self._parameters, self._count
        if not self._paging.is_expected:
            return None
        if suspects := self._signs.suspects():
            return f"its field {suspects[0][:40]} may lead to more"
        if parameters.cursor and parameters.cursor != parameters.after and not self._signs.unexplained:
            return None  # There is nowhere left for a cursor to be.
        size = parameters.size
        limit = self._asked_size or (size and size.default)
        # Unless the document vouches for the size, a server may have capped it, and caps are round numbers.
        is_vouched = limit and size and limit <= (size.maximum or size.default or 0)
        is_full = count == limit or (not is_vouched and (count % 10 == 0 or count % 25 == 0))
        return f"it gave {count} items, which may be its limit, and no way to the rest" if is_full else None

    @cached_property
    def _asked_size(self) -> int | None:
        size = self._parameters.size
        return whole_number(size.read(self._position)) if size else None

    def _offset(self) -> int:
        offset = self._parameters.offset
        assert offset
        echo = self._signs.number((names.plain(offset.path[-1]),))
        found = whole_number(offset.read(self._position)), offset.default, echo if echo in (0, 1) else 0
        return next(number for number in found if number is not None)

    def _page_number(self) -> int | None:
        if not (page := self._parameters.page):
            return None
        echo = self._signs.number(names.PAGE_ECHO)
        found = (
            whole_number(page.read(self._position)),
            self._paging.first_page,
            echo if echo in (0, 1) else None,
        )
        return next((number for number in found if number is not None), None)

    def _items_before(self) -> int | None:
        parameters = self._parameters
        given = [one for one in parameters.moving if one.read(self._position) not in (None, "")]
        if not given:
            return None if self._position.carried else 0
        if parameters.offset in given and self._is_number(parameters.offset):
            if parameters.offset.default == 1 or "startindex" in self._signs.values:
                return 0 if self._offset() <= 1 else None  # It may count from 1, as SCIM does.
            return max(self._offset(), 0)
        if parameters.page in given and (number := self._page_number()) is not None:
            return 0 if number in (0, self._paging.first_page) else None
        return None
