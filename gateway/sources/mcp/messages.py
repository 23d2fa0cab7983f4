"""Turns an upstream's bytes into a JSON-RPC message, in which every number keeps its value."""

import asyncio
import base64
import json
from contextlib import suppress
from typing import Any

import msgspec

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import mapping
from rushlight.catalogue.text import exact_number, from_json

LARGE_BYTES = 500_000  # Up to about 20 ms of decoding.

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_STRUCTURED = ("result", "structuredContent")
_DEEPEST = 5  # As far as result.content[].resource.text. Each level reads its bytes once more.
_LONGEST_ESCAPE = len(r"\ud83d\ude00")

_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode


def decode(data: bytearray) -> JsonObject | None:
    """None unless it is a JSON object. A large `structuredContent` stays `msgspec.Raw`."""
    if data.startswith(_BYTE_ORDER_MARK):
        del data[: len(_BYTE_ORDER_MARK)]
    try:
        message = from_json(data) if len(data) <= LARGE_BYTES else _each_member(memoryview(data), ())
    except (ValueError, RecursionError):
        message = _leniently(data)
    return message if isinstance(message, dict) else None


async def decoded(data: bytearray) -> JsonObject | None:
    """As `decode`, but the event loop goes on while a large message is read."""
    return decode(data) if len(data) <= LARGE_BYTES else await asyncio.to_thread(decode, data)


def _in_steps(raw: msgspec.Raw, path: tuple[str, ...]) -> Any:
    """The decoder holds the interpreter's lock, so a thread helps only if each call to it is short."""
    view = memoryview(raw)
    if len(view) <= LARGE_BYTES or len(path) > _DEEPEST:
        return from_json(view)
    if path == _STRUCTURED:
        str(view, "utf-8")  # Passing over a value checks all but its encoding.
        return raw
    match chr(view[0]):
        case "{":
            return _each_member(view, path)
        case "[":
            return [_in_steps(item, (*path, "")) for item in _items(view)]
        case '"':
            return _long_string(view[1:-1])
    return from_json(view)


def _each_member(view: memoryview, path: tuple[str, ...]) -> JsonObject:
    return {key: _in_steps(value, (*path, key)) for key, value in _members(view).items()}


def _long_string(rest: memoryview) -> str:
    pieces: list[str] = []
    while rest:
        # A cut inside a character or an escape does not decode, so the next place is tried.
        for end in range(LARGE_BYTES, LARGE_BYTES + _LONGEST_ESCAPE):
            with suppress(ValueError):
                pieces.append(from_json(b'"' + rest[:end] + b'"'))
                break
        else:
            raise ValueError("a string is not valid")
        rest = rest[end:]
    return "".join(pieces)


def _leniently(data: bytearray) -> object:
    """JavaScript writes half a surrogate pair when it cuts a string, and Python writes NaN."""
    try:
        text = data.decode(errors="surrogateescape")
        message = json.loads(text, parse_constant=lambda _: None, parse_float=exact_number)
        if isinstance(content := mapping(mapping(message).get("result")).get("content"), list):
            content[:] = map(_file_if_not_text, content)
        return _encodable(message)
    except (ValueError, RecursionError):
        return None


def _file_if_not_text(block: Any) -> Any:
    """Bytes that are not UTF-8 are passed on as they came."""
    match block:
        case {"type": "text", "text": str(text)}:
            with suppress(UnicodeEncodeError):
                if (data := text.encode(errors="surrogateescape")) != text.encode(errors="replace"):
                    file = {"uri": "urn:rushlight:text", "blob": base64.b64encode(data).decode()}
                    return {"type": "resource", "resource": file}
    return block


def _encodable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_encodable(item) for item in value]
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
