"""What one reply says: where its items are, and whether there are more."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import msgspec

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.calls import Result
from rushlight.gateway.config.source_table import PagingTable
from rushlight.gateway.system.masking import mask
from rushlight.gateway.tools.paging import names
from rushlight.gateway.tools.paging.envelope import Envelope, Items, Path, envelope_of
from rushlight.gateway.tools.paging.parameters import whole_number
from rushlight.gateway.tools.results.child_process import run_in_child
from rushlight.gateway.tools.results.large import utf8
from rushlight.gateway.tools.results.whole import whole_json

HEADER = "header:"

_READ_HERE_BYTES = 1_000_000  # Some 30 ms, if it is half a million tiny items.
_OPENS_JSON = re.compile(r"\s*[\[{]")
_PAGING_HEADER = re.compile(r"^link$|^content-range$|pag(e|in)|total|next|cursor|continuation|more")
_HEADER_PREFIX = re.compile(r"^(x-)?(wp-|ms-|pagination-)?")
_LINK = re.compile(r'<([^<>]*)>[^<]*?\brel\s*=\s*(?:"([^"]*)"|([^\s,;]*))', re.I)


async def read_json(result: Result) -> tuple[bytes, Envelope] | None:
    """None if it holds no JSON. Raises `too_large`."""
    match result.content:
        case [{"type": "text", "text": str(text)}] if result.structured is None and _OPENS_JSON.match(text):
            # Reading it also shows whether it is JSON, and a large one is read off the loop.
            if envelope := await _envelope(data := await utf8(text)):
                return data, envelope
            return None
    whole = await whole_json(result)
    return (whole, envelope) if whole and (envelope := await _envelope(whole)) else None


async def _envelope(data: bytes) -> Envelope | None:
    if len(data) <= _READ_HERE_BYTES:
        return envelope_of(data)
    code, output = await run_in_child(envelope_of.__code__.co_filename, [data])
    if code != 0:
        raise ToolError("too_large", "This page is too large to look through. Ask for smaller pages.")
    envelope: Envelope | None = msgspec.json.decode(output, type=Envelope | None)
    return envelope


def paging_headers(headers: Mapping[str, str]) -> list[str]:
    """The names of those that may speak of paging."""
    return list(filter(_is_paging_header, headers))


@lru_cache(maxsize=256)
def _is_paging_header(name: str) -> bool:
    return _PAGING_HEADER.search(name) is not None


def list_paths(envelope: Envelope, operation_name: str) -> list[Path]:
    """The lists that are likeliest to be the items. More than one means that there is no telling."""
    paged = {path[:-2] for path, _ in envelope.values if path[-2:] == ("pageInfo", "hasNextPage")}
    if len(paged) == 1:  # A Relay connection, which may give its items in both forms.
        (connection,), lists = paged, dict(envelope.lists)
        if relay := [path for name in ("nodes", "edges") if (path := (*connection, name)) in lists]:
            return relay[:1]

    def rank(path: Path, items: Items) -> tuple[bool, ...]:
        *parents, name = map(names.plain, path or ("items",))
        is_near = all(parent in names.WRAPPERS for parent in parents)
        is_named = name in names.ITEMS
        is_asked = name in names.plain(operation_name)
        return is_near, is_named and not parents, is_named or is_asked, not parents, items.count > 0

    ranks = {
        path: rank(path, items)
        for path, items in envelope.lists
        if not any(names.plain(name) in names.NOT_ITEMS for name in path)
        and not any(names.plain(name) in names.ABOUT_PAGING for name in path[:-1])
    }
    best = max(ranks.values(), default=(False,))
    found = [path for path, own in ranks.items() if own == best]
    return found if best[-1] else found[:1]


class Signs(msgspec.Struct):
    """The values around a list, from the body and the headers, by their plain names."""

    values: dict[str, Any]
    unexplained: bool
    """The body has more beside its list than is known to be harmless."""
    is_failure: bool
    """Some APIs report one with the status 200."""

    @classmethod
    def of(cls, envelope: Envelope, items: Path, headers: Mapping[str, str], table: PagingTable) -> "Signs":
        values: dict[str, Any] = {}
        unexplained = False
        for path, value in envelope.values:
            name = name_of(path, items)
            if name and values.get(name) is None:
                values[name] = value
            if value not in (None, "") and not _is_known(name) and not _is_about_paging(path):
                unexplained = True
        failed = values.get("ok") is False or any(
            path and names.plain(path[0]) in names.ERRORS and (value.count if type(value) is Items else value)
            for path, value in (*envelope.values, *envelope.lists)
        )
        if any(path == ("unreachable",) and items.count for path, items in envelope.lists):
            values[names.PARTIAL[0]] = True  # Google's APIs name the places that they could not list.
        values |= dict(_of_headers(headers))
        signs = cls(values, unexplained, failed)
        signs._spell_out(envelope, headers, table)
        return signs

    def _spell_out(self, envelope: Envelope, headers: Mapping[str, str], table: PagingTable) -> None:
        """What an override names takes the place of whatever else looks like it."""
        for place, rivals, name in (
            (table.next, [*self.onward(), *self.suspects()], "next"),
            (table.more, (*names.MORE, *names.LAST), names.MORE[0]),
            (table.total, (*names.TOTAL, "count"), names.TOTAL[0]),
        ):
            if place is not None:
                self.values = {key: value for key, value in self.values.items() if key not in rivals}
                if place.startswith(HEADER):
                    value = _header_value(headers.get(place.removeprefix(HEADER).strip().lower(), ""))
                else:
                    value = next((value for path, value in envelope.values if ".".join(path) == place), None)
                self.values[name] = value

    def number(self, candidates: tuple[str, ...]) -> int | None:
        found = (whole_number(self.values.get(name)) for name in candidates)
        return next((number for number in found if number is not None and number >= 0), None)

    def flag(self, candidates: tuple[str, ...]) -> bool | None:
        return next((value for name in candidates if type(value := self.values.get(name)) is bool), None)

    def more(self) -> bool | None:
        """What it says in so many words."""
        if (more := self.flag((*names.MORE, "next"))) is not None:
            return more
        return None if (last := self.flag(names.LAST)) is None else not last

    def onward(self) -> dict[str, Any]:
        """The fields that lead to the next page. One that is there and empty says that there is none."""
        return {name: value for name, value in self.values.items() if names.NEXT.fullmatch(name)}

    def suspects(self) -> list[str]:
        return [
            name
            for name, value in self.values.items()
            if value and value is not True and names.SUSPECT.match(name) and not names.NEXT.fullmatch(name)
        ]


def name_of(path: Path, items: Path) -> str | None:
    """None for a value that stands too far from the list to speak of it."""
    shared = 0
    while shared < min(len(path), len(items)) - 1 and path[shared] == items[shared]:
        shared += 1
    *parents, name = map(names.plain, path[shared:] or ("",))
    if not all(parent in names.ABOUT_PAGING for parent in parents):
        return None
    if parents and parents[-1] in ("next", "nextpage") and not name.startswith("next"):
        return f"next{name}"
    return f"cursor{name}" if parents[-1:] == ["cursors"] and name == "after" else name


def _is_about_paging(path: Path) -> bool:
    return len(path) > 1 and names.plain(path[0]) in names.ABOUT_PAGING


def _is_known(name: str | None) -> bool:
    groups = names.HARMLESS, names.TOTAL, names.PAGES, names.PAGE_ECHO, names.OFFSET, names.MORE, names.LAST
    is_listed = name in (*names.SIZE, "size") or any(name in group for group in groups)
    return is_listed or bool(name and names.NEXT.fullmatch(name))


def _of_headers(headers: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    for name in paging_headers(headers):
        text = headers[name]
        if name == "link":
            links = {
                rel: url
                for url, quoted, bare in _LINK.findall(text)
                for rel in (quoted or bare).lower().split()
            }
            if not links.keys().isdisjoint(("next", "prev", "previous", "first", "last")):
                yield "nextlink", _header_value(links.get("next", ""))
        elif name == "content-range":
            if not text.startswith("bytes"):
                yield "totalcount", text.rpartition("/")[2]
        elif name == "x-pagination":
            envelope = envelope_of(_header_text(text).encode()[:_READ_HERE_BYTES]) or Envelope()
            yield from ((names.plain("".join(path)), value) for path, value in envelope.values)
        else:
            yield names.plain(_HEADER_PREFIX.sub("", name)), _header_value(text)


def _header_text(text: str) -> str:
    return mask(text.encode(errors="replace").decode())


def _header_value(text: str) -> Any:
    return {"true": True, "false": False}.get(text.lower(), _header_text(text))
