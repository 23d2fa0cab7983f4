"""Fits any operation's result into one reply."""

import base64
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import json_size, to_json
from rushlight.gateway.calls import Blob, Result, text_block
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.tools.files.base import Files
from rushlight.gateway.tools.results.kept import KeptResults, Reader

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # What models can look at.
_MAX_INLINE = 5
_MAX_BLOCKS = 200


@dataclass(frozen=True, slots=True)
class ResultLimiter:
    """Text that is too long is kept and paged. Bytes become links, except for a few small blocks."""

    kept: KeptResults
    limits: Limits

    async def bound(self, result: Result, call: bytes, reader: Reader, files: Files) -> Result:
        """A result of plain content blocks that, with its note, is within `reply_bytes`."""
        worded, binary = await self._sorted_blocks(result.content, reader, files)
        note, structured = self._fitting(result.note), result.structured
        room = self.limits.reply_bytes - (json_size({"gateway": note}) if note else 0)
        size = sum(_size(block, room) for block in worded.values())
        if structured is not None:
            whole = not note and size <= room and json_size(structured) <= room
            texts = [block["text"] for block in worded.values() if block["type"] == "text"]
            if not texts or not (whole or any(_spells(text, structured) for text in texts)):
                worded[len(result.content)] = spelled = text_block(to_json(structured))
                size += _size(spelled, room)
            structured = structured if whole and size <= room else None
        if size <= room and len(worded) <= _MAX_BLOCKS:
            blocks = [block for _, block in sorted((worded | binary).items())] if binary else worded.values()
            return Result(list(blocks), result.is_error, structured, note)

        text = "\n".join(map(_text_of, worded.values())).encode(errors="backslashreplace")
        if len(text) > self.limits.result_bytes:
            raise self._too_large()
        page = await self.kept.first_page(reader, call, text, note)
        return Result([*page.content, *binary.values()], result.is_error, note=page.note)

    async def _sorted_blocks(
        self, content: list[JsonObject | Blob], reader: Reader, files: Files
    ) -> tuple[dict[int, JsonObject], dict[int, JsonObject]]:
        """By position: the blocks that a model reads as text, and the few small ones that hold bytes."""
        worded: dict[int, JsonObject] = {}
        binary: dict[int, JsonObject] = {}
        for position, block in enumerate(content):
            if isinstance(block, dict) and block["type"] == "text":
                is_long = len(block["text"]) > self.limits.reply_bytes  # Encoded once, when it is kept.
                worded[position] = block if is_long else block | {"text": _encodable(block["text"])}
            elif (blob := block if isinstance(block, Blob) else _blob_in(block)) is None:
                assert isinstance(block, dict)
                worded[position] = block
            elif len(blob.data) > self.limits.result_bytes:
                raise self._too_large()
            elif len(binary) < _MAX_INLINE and (inline := self._inline(block, blob)):
                binary[position] = inline
            else:
                worded[position] = await _link(blob, reader, files)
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
        return ToolError("too_large", f"The tool ran, but its result is over {limit}. Ask for less.")


async def _link(blob: Blob, reader: Reader, files: Files) -> JsonObject:
    try:
        uri, name = await files.publish(reader.owner, blob)
    except ToolError as error:
        return text_block(f"The tool ran, but its {len(blob.data):,} bytes were not kept: {error.message}")
    size, media_type = len(blob.data), blob.media_type
    return {"type": "resource_link", "uri": uri, "name": name, "mimeType": media_type, "size": size}


def _blob_in(block: JsonObject) -> Blob | None:
    holder = block.get("resource", block)
    data = holder.get("data", holder.get("blob"))
    return (
        None if data is None else Blob(base64.b64decode(data), holder.get("mimeType") or Blob(b"").media_type)
    )


def _encodable(text: str) -> str:
    """Half of a surrogate pair cannot go on the wire; as an escape it still can, and JSON reads it back."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _size(block: JsonObject, room: int) -> int:
    """Exact as far as `room`."""
    if block["type"] != "text":
        return json_size(block)
    text: str = block["text"]
    return len(text) if text.isascii() or len(text) > room else len(text.encode())


def _text_of(block: JsonObject) -> str:
    text: str | None = block.get("resource", block).get("text")
    return to_json(block) if text is None else text


def _spells(text: str, structured: Any) -> bool:
    # Servers wrap what is not an object in {"result": …}.
    with suppress(ValueError, RecursionError):
        return structured == {"result": text} or structured in (
            value := msgspec.json.decode(text),
            {"result": value},
        )
    return False
