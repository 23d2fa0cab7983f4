"""Fits any operation's result into one reply."""

import asyncio
import base64
import heapq
from dataclasses import dataclass, field

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import from_json, json_size
from rushlight.gateway.calls import Blob, Result, text_block
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.store.base import why_not_kept
from rushlight.gateway.tools.files.base import Files
from rushlight.gateway.tools.results import same_value
from rushlight.gateway.tools.results.child_process import run_in_child
from rushlight.gateway.tools.results.kept import KeptResults, Reader
from rushlight.gateway.tools.results.large import from_base64, joined, json_of, utf8
from rushlight.gateway.tools.results.lookalikes import EMPTY_NOTE_BYTES, looks_like_ours
from rushlight.gateway.tools.results.whole import whole_json

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # What models can look at.
_MAX_INLINE = 5
_MAX_BLOCKS = 200
_COMPARED_HERE_BYTES = 300_000  # Parsed in a few tens of milliseconds at worst.
_COMPARED_TEXTS = 4


@dataclass(frozen=True, slots=True)
class ResultLimiter:
    """Text that is too long is kept and paged. Bytes become links, except for a few small blocks."""

    kept: KeptResults
    limits: Limits
    _comparing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def bound(
        self, result: Result, call: bytes, reader: Reader, files: Files, select: str | None = None
    ) -> Result:
        """A result of plain content blocks that, with its note, is within `reply_bytes`."""
        if select and not result.is_error and (data := await whole_json(result)):
            if len(data) > self.limits.result_bytes:
                raise self._too_large()
            result = await self.kept.selection(reader, call, data, select, result.note)
        if _is_short_text(result, self.limits.reply_bytes - EMPTY_NOTE_BYTES):
            return result if result.meta is None else Result(result.content, result.is_error)
        worded, binary = await self._sorted_blocks(result.content, reader, files)
        note, structured = self._fitting(result.note), None
        room = self.limits.reply_bytes - (json_size({"gateway": note}) if note else 0)
        size = room + 1 if len(worded) > _MAX_BLOCKS else sum(_size(block, room) for block in worded.values())
        unsaid = b""  # What only the structured content holds, as JSON.
        if result.structured is not None:
            spelled = await json_of(result.structured)
            texts = [block["text"] for block in worded.values() if block["type"] == "text"]
            whole = not note and size <= room and len(spelled) <= room
            if not texts or not (whole or await self._repeated(texts, spelled)):
                unsaid, size = spelled, size + len(spelled)
            if whole:
                structured = from_json(spelled)
        if size <= room:
            blocks = (
                [block for _, block in sorted((worded | binary).items())] if binary else [*worded.values()]
            )
            if unsaid:
                blocks.append(text_block(unsaid.decode()))
            if (
                note
                or size <= room - EMPTY_NOTE_BYTES
                or not looks_like_ours(blocks, is_error=result.is_error)
            ):
                return Result([*blocks], result.is_error, structured, note)

        page = await self.kept.first_page(reader, call, await self._text(worded, unsaid), note)
        return Result([*page.content, *binary.values()], result.is_error, note=page.note)

    async def _text(self, worded: dict[int, JsonObject], unsaid: bytes) -> bytes:
        """The blocks, each on a new line. Raises `too_large`."""
        pieces, size = [], len(unsaid)
        for block in worded.values():
            text = block.get("resource", block).get("text")
            pieces += [b"\n", await (json_of(block) if text is None else utf8(text))]
            size += len(pieces[-1])
            await asyncio.sleep(0)
        if size > self.limits.result_bytes:
            raise self._too_large()
        return await joined([*pieces, b"\n", unsaid][1:] if unsaid else pieces[1:])

    async def _repeated(self, texts: list[str], structured: bytes) -> bool:
        """Whether one of `texts` says it all already. In doubt it does not, so that nothing is lost."""
        for given in heapq.nlargest(_COMPARED_TEXTS, texts, key=len):
            text = await utf8(given)
            if text == structured:
                return True
            if len(text) + len(structured) <= _COMPARED_HERE_BYTES:
                if same_value.repeats(text, structured):
                    return True
            elif len(text) > len(structured) // 10:  # Escapes lengthen a text six times at most.
                async with self._comparing:
                    code, _ = await run_in_child(
                        same_value.__file__, [structured, text], str(len(structured))
                    )
                if code == 0:
                    return True
        return False

    async def _sorted_blocks(
        self, content: list[JsonObject | Blob], reader: Reader, files: Files
    ) -> tuple[dict[int, JsonObject], dict[int, JsonObject]]:
        """By position: the blocks that a model reads as text, and the few small ones that hold bytes."""
        worded: dict[int, JsonObject] = {}
        binary: dict[int, JsonObject] = {}
        for position, block in enumerate(content):
            if position % _MAX_BLOCKS == _MAX_BLOCKS - 1:
                await asyncio.sleep(0)
            if isinstance(block, dict) and block["type"] == "text":
                is_long = len(block["text"]) > self.limits.reply_bytes  # Encoded once, when it is kept.
                worded[position] = block if is_long else block | {"text": _encodable(block["text"])}
            elif (blob := block if isinstance(block, Blob) else await blob_in(block)) is None:
                assert isinstance(block, dict)
                worded[position] = block
            elif len(blob.data) > self.limits.result_bytes:
                raise self._too_large()
            elif len(binary) < _MAX_INLINE and (inline := self._inline(block, blob)):
                binary[position] = inline
            else:
                worded[position] = await link_to(blob, reader, files)
        return worded, binary

    def _inline(self, block: JsonObject | Blob, blob: Blob) -> JsonObject | None:
        if len(blob.data) > self.limits.image_bytes:
            return None
        if isinstance(block, dict):
            return block
        if blob.media_type in _IMAGE_TYPES:
            return {
                "type": "image",
                "mimeType": blob.media_type,
                "data": base64.b64encode(blob.data).decode(),
            }
        return None

    def _fitting(self, note: JsonObject) -> JsonObject:
        """Headers may take a quarter of a reply; the longest go first."""
        while note.get("headers") and json_size(note) > self.limits.reply_bytes // 4:
            headers = dict(note["headers"])
            del headers[max(headers, key=lambda name: len(headers[name]))]
            note = note | {"headers": headers}
        return note

    def _too_large(self) -> ToolError:
        limit = f"{self.limits.result_bytes:,} bytes"
        advice = "Do not repeat a call that changes something; otherwise ask for less."
        return ToolError("too_large", f"The tool ran, but its result is over {limit}. {advice}")


async def link_to(blob: Blob, reader: Reader, files: Files) -> JsonObject:
    """A `resource_link`, or text that says why there is none."""
    try:
        uri, name = await files.publish(reader.owner, blob)
    except ToolError as error:
        return text_block(
            f"The tool ran, but its {len(blob.data):,} bytes were not kept: {why_not_kept(error)}"
        )
    size, media_type = len(blob.data), blob.media_type
    return {"type": "resource_link", "uri": uri, "name": name, "mimeType": media_type, "size": size}


async def blob_in(block: JsonObject) -> Blob | None:
    """The bytes of an image, audio or resource block."""
    holder = block.get("resource", block)
    data = holder.get("data", holder.get("blob"))
    return (
        None
        if data is None
        else Blob(await from_base64(data), holder.get("mimeType") or Blob(b"").media_type)
    )


def _is_short_text(result: Result, room: int) -> bool:
    if len(result.content) != 1 or result.note or result.structured is not None:
        return False
    block = result.content[0]
    return (
        type(block) is dict
        and block["type"] == "text"
        and len(block["text"]) <= room
        and block["text"].isascii()
    )


def _encodable(text: str) -> str:
    """Half of a surrogate pair cannot go on the wire; as an escape it still can, and JSON reads it back."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _size(block: JsonObject, room: int) -> int:
    """Exact as far as `room`."""
    if block["type"] != "text":
        held = len(block.get("resource", block).get("text") or "")
        return held if held > room else json_size(block)
    text: str = block["text"]
    return len(text) if text.isascii() or len(text) > room else len(text.encode())
