"""Long results, kept for their caller and read a page at a time."""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import msgspec

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.sealer import Sealer
from rushlight.catalogue.text import json_size
from rushlight.gateway.calls import Result, text_block
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.store.base import Store, why_not_kept
from rushlight.gateway.tools.results import shape
from rushlight.gateway.tools.results.child_process import run_in_child
from rushlight.gateway.tools.results.large import joined
from rushlight.gateway.tools.results.lookalikes import EMPTY_NOTE_BYTES

READ_RESULT = "read_result"
_PURPOSE = "result"
_SKETCHED_HERE_BYTES = 2_000_000
_SKETCHED_HERE_VALUES = 100_000  # Within both, an outline takes a few tens of milliseconds at worst.
_MAX_SELECTIONS = 4
_OPENING_BYTES = 3_000  # JSON that fits no reply is better selected from than read through.
_NOTHING = re.compile(rb'(?:[\[\]{},]|null|"[^"]*":)*+')  # As in `[null]`, or `{"id":null}`.
_SELECTED_NOTHING_BYTES = 1_000_000


class Reader(msgspec.Struct, frozen=True):
    """Who is reading, and how their client spells the next call."""

    owner: str
    through: str | None
    """The tool that runs `read_result`, or None where that is a tool itself."""
    has_scripts: bool = False


class _Place(msgspec.Struct, array_like=True):
    """What a cursor holds. A kept value is the call that made it, followed by its text."""

    key: str
    call_bytes: int
    text_bytes: int
    offset: int = 0


def gone() -> ToolError:
    """One answer for a cursor that is forged, expired, someone else's or no longer allowed."""
    message = "This cursor is not valid, or has expired. Call the tool again only if it changes nothing."
    return ToolError("invalid_cursor", message)


class KeptResults:
    """A cursor works only for the caller who got it, and the policy judges the call again at each read."""

    def __init__(self, store: Store, sealer: Sealer, limits: Limits) -> None:
        self._store, self._sealer, self._limits = store, sealer, limits
        self._selecting: set[str] = set()
        self._sketching = asyncio.Lock()

    async def first_page(
        self, reader: Reader, call: bytes, text: bytes, note: JsonObject, *, selected: bool = False
    ) -> Result:
        """`call` is the name and arguments as JSON, for the policy to judge again on later pages."""
        sketch = await self._sketch(text)
        most = self._limits.reply_bytes
        note = note | {"total_bytes": len(text)}
        if sketch and json_size(sketch) < most // 4:
            script = "use script, or " if reader.has_scripts else ""
            hint = f"To get only what you need, {script}add select to next, as in {sketch.example}"
            note |= {"shape": sketch.shape, "hint": hint}
            most = most if selected else min(most, _OPENING_BYTES)
        try:
            place = await self._keep(reader, call, text)
        except ToolError as error:
            # The operation has run, so an error here would invite running it again.
            note.pop("shape", None)
            note["hint"] = f"Cut short. The call ran, but the rest was not kept: {why_not_kept(error)}"
            return Result([text_block(_cut(text, self._room(note)).decode())], note=note)
        longest = note | self._next(reader, place, len(text))
        page_bytes = max(most - json_size({"gateway": longest}), _OPENING_BYTES // 6)
        return self._page(reader, place, _cut(text, page_bytes), note)

    async def selection(
        self, reader: Reader, call: bytes, text: bytes, expression: str, note: JsonObject
    ) -> Result:
        """Of a call's own result, of any size. Where it fails or finds nothing, the whole is kept."""
        try:
            found = await self._selected(expression, text, self._selection_slot(reader))
            if not _is_nothing(found) or _is_nothing(text):
                return Result([text_block(found.decode())], note=note)
            cause = "select found nothing."
        except ToolError as error:
            found, cause = b"null", f"{error.message.partition('. Try again')[0].removesuffix('.')}."
        note = note | {"hint": f"The call ran. {cause} To select again, add select to next."}
        if (sketch := await self._sketch(text)) and json_size(sketch) < self._limits.reply_bytes // 4:
            note["shape"] = sketch.shape
        try:
            note["next"] = await self.keep_whole(reader, call, text)
        except ToolError as error:
            note["hint"] = f"The call ran. {cause} Its result was not kept: {why_not_kept(error)}"
        return Result([text_block(found.decode() if len(found) < 200 else "null")], note=note)

    async def keep_whole(self, reader: Reader, call: bytes, text: bytes) -> JsonObject:
        """The call that reads `text` from its start. Raises `ToolError` if it cannot be kept."""
        step: JsonObject = self._next(reader, await self._keep(reader, call, text), 0)["next"]
        return step

    async def _keep(self, reader: Reader, call: bytes, text: bytes) -> _Place:
        place = _Place(secrets.token_urlsafe(9), len(call), len(text))
        await self._store.keep(reader.owner, place.key, await joined([call, text]), self._limits.kept_seconds)
        return place

    async def read(
        self, reader: Reader, cursor: str, select: str | None, allowed: Callable[[bytes], Awaitable[bool]]
    ) -> Result:
        try:
            place = _Place(*self._sealer.open(cursor, _PURPOSE, reader.owner))
        except ToolError:
            raise gone() from None
        call = await self._read(place, 0, place.call_bytes)
        if not await allowed(call):
            raise gone()
        if select:
            with self._selection_slot(reader):
                text = await self._selected(
                    select, await self._read(place, place.call_bytes, None), nullcontext()
                )
            if len(text) > self._limits.reply_bytes - EMPTY_NOTE_BYTES:
                return await self.first_page(reader, call, text, {}, selected=True)
            return Result.of_text(text.decode())
        start = place.call_bytes + place.offset
        ahead = await self._read(place, start, start + self._limits.reply_bytes)
        return self._page(reader, place, ahead, {"total_bytes": place.text_bytes})

    async def _sketch(self, text: bytes) -> shape.Sketch | None:
        if len(text) <= _SKETCHED_HERE_BYTES and text.count(b",") <= _SKETCHED_HERE_VALUES:
            return shape.sketch_of(text)
        # The operation has run, so its result goes on without an outline if none can be made.
        async with self._sketching:
            code, output = await run_in_child(shape.__file__, [text])
        return shape.Sketch(*fields) if code == 0 and (fields := msgspec.json.decode(output)) else None

    async def _read(self, place: _Place, start: int, end: int | None) -> bytes:
        if (data := await self._store.read(place.key, start, end)) is None:
            raise gone()
        return data

    async def _selected(self, expression: str, text: bytes, slot: AbstractContextManager[None]) -> bytes:
        from rushlight.gateway.tools.results.selection import select

        return await select(expression, text, self._limits.result_bytes, slot)

    @contextmanager
    def _selection_slot(self, reader: Reader) -> Iterator[None]:
        mine = [slot for n in range(2) if (slot := f"{n}{reader.owner}") not in self._selecting]
        if not mine or len(self._selecting) >= _MAX_SELECTIONS:
            raise ToolError("busy", "Too many selections are running. Try again shortly.", retryable=True)
        self._selecting.add(mine[0])
        try:
            yield
        finally:
            self._selecting.discard(mine[0])

    def _page(self, reader: Reader, place: _Place, ahead: bytes, note: JsonObject) -> Result:
        """`ahead` is the text from `place` on, or as much of it as this page may show."""
        if place.text_bytes - place.offset <= self._room(note):
            return Result([text_block(ahead.decode())], note=note)
        longest = self._next(reader, place, place.text_bytes)
        page = _cut(ahead, self._room(note | longest))
        note = note | self._next(reader, place, place.offset + len(page))
        return Result([text_block(page.decode())], note=note)

    def _next(self, reader: Reader, place: _Place, offset: int) -> JsonObject:
        moved = msgspec.structs.replace(place, offset=offset)
        arguments = {"cursor": self._sealer.seal(moved, _PURPOSE, reader.owner, self._limits.kept_seconds)}
        if reader.through is None:
            return {"next": {"tool": READ_RESULT, "arguments": arguments}}
        return {"next": {"tool": reader.through, "arguments": {"name": READ_RESULT, "arguments": arguments}}}

    def _room(self, note: JsonObject) -> int:
        return self._limits.reply_bytes - json_size({"gateway": note})


def _is_nothing(text: bytes) -> bool:
    return len(text) <= _SELECTED_NOTHING_BYTES and _NOTHING.fullmatch(text) is not None


def _cut(text: bytes, size: int) -> bytes:
    """At most `size` bytes, ending between two characters."""
    while size < len(text) and text[size] & 0xC0 == 0x80:
        size -= 1
    return text[:size]
