"""Encoding and copying that leave the event loop free, whatever the size.

One call into C holds the interpreter's lock to its end, so a thread helps only if its calls are short.
"""

import asyncio
import base64
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import msgspec

from rushlight.catalogue.text import encode_json

STEP_BYTES = 1_000_000  # A few milliseconds of any of the work here.
_VALUE_BYTES = 50  # Looking at one value takes as long as encoding this much.
_BATCH = 500


async def joined(pieces: Sequence[bytes]) -> bytes:
    """Joining bytes is the one large copy that releases the lock."""
    if sum(map(len, pieces)) <= STEP_BYTES:
        return b"".join(pieces)
    return await asyncio.to_thread(b"".join, pieces)


async def utf8(text: str) -> bytes:
    """Half of a surrogate pair becomes an escape."""
    if len(text) <= STEP_BYTES:
        return text.encode(errors="backslashreplace")
    return await asyncio.to_thread(b"".join, (s.encode(errors="backslashreplace") for s in _slices(text)))


async def from_base64(text: str) -> bytes:
    """White space is ignored. Raises `ValueError`."""
    if len(text) <= STEP_BYTES:
        return base64.b64decode(text)
    return await asyncio.to_thread(b"".join, _decoded(text))


async def json_of(value: Any) -> bytes:
    """As `encode_json`. A `msgspec.Raw` is JSON already."""
    if _is_small(value):
        return encode_json(value)
    return await asyncio.to_thread(b"".join, _encoded(value))


def _slices(text: str) -> Iterator[str]:
    return (text[start : start + STEP_BYTES] for start in range(0, len(text), STEP_BYTES))


def _decoded(text: str) -> Iterator[bytes]:
    rest = ""
    for part in _slices(text):
        rest += "".join(part.split())
        whole = len(rest) - len(rest) % 4
        yield base64.b64decode(rest[:whole])
        rest = rest[whole:]
    yield base64.b64decode(rest)


def _is_small(value: Any) -> bool:
    pending, room = [value], STEP_BYTES
    for item in pending:
        if isinstance(item, (str, msgspec.Raw)):
            room -= len(item)
        elif isinstance(item, (dict, list)):
            room -= len(item) * _VALUE_BYTES
            if room >= 0:
                pending += item.values() if isinstance(item, dict) else item
        if room < 0:
            return False
    return True


def _encoded(value: Any) -> Iterator[bytes]:
    if _is_small(value):
        yield encode_json(value)
    elif isinstance(value, msgspec.Raw):
        view = memoryview(value)
        yield from (bytes(view[start : start + STEP_BYTES]) for start in range(0, len(view), STEP_BYTES))
    elif isinstance(value, str):
        yield b'"'
        yield from (encode_json(part)[1:-1] for part in _slices(value))
        yield b'"'
    else:
        yield b"{" if isinstance(value, dict) else b"["
        yield from islice(_members(value), 1, None)
        yield b"}" if isinstance(value, dict) else b"]"


def _members(holder: dict[Any, Any] | list[Any]) -> Iterator[bytes]:
    """Each comes after a comma, the first too."""
    is_object = isinstance(holder, dict)
    members = iter(holder.items() if isinstance(holder, dict) else holder)
    while batch := list(islice(members, _BATCH)):
        if _is_small(together := dict(batch) if is_object else batch):
            yield from (b",", encode_json(together)[1:-1])
            continue
        for member in batch:
            yield b","
            if is_object:
                yield encode_json({member[0]: 0})[1:-2]
            yield from _encoded(member[1] if is_object else member)
