"""The outline of a JSON result, from which a model can write a selection. As a program: JSON on stdin."""

import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import msgspec

from rushlight.catalogue.text import clip, to_json

SHAPE_BYTES = 900
_SAMPLED_ITEMS = 8
_MAX_KEYS = 150
_EXAMPLE_BYTES = 100
_TELLING_KEYS = ("id", "name", "title")
_BARE_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)

# One level at a time, with the rest left as slices of the input: no tree of a 64 MB result is built.
_level = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw]).decode

Shape = dict[str, "Shape"] | tuple[int, "Shape"] | None
"""An object's keys, an array's length and items, or a scalar."""


class Sketch(NamedTuple):
    """Goes with the first page of a long result. An array's items are described from its first few."""

    shape: str
    """Such as `{items:[3000 of {id,user:{login}}],total}`."""
    example: str
    """A selection that works on this result, such as `items[].{id:id}`."""


def sketch_of(text: bytes) -> Sketch | None:
    """None if `text` is no JSON object or array."""
    try:
        shape = _read(_level(text), 5)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None
    for depth in (5, 4, 3, 2, 1):
        if len((written := _write(shape, depth)).encode()) <= SHAPE_BYTES:
            break
    examples = [found for found in _examples(shape, "") if len(found[1].encode()) <= _EXAMPLE_BYTES]
    fallback = "keys(@)" if isinstance(shape, dict) else "[:10]"
    example = max(examples, key=lambda found: found[0], default=(0, fallback))[1]
    return Sketch(clip(written, SHAPE_BYTES), example)


def _examples(shape: Shape, path: str) -> Iterator[tuple[int, str]]:
    """For each array that is inside no other, its length and a selection from it."""
    if isinstance(shape, dict):
        for key, value in shape.items():
            yield from _examples(value, f"{path}{'.' if path else ''}{_key(key)}")
    elif shape and isinstance(row := shape[1], dict) and row:
        keys = sorted(row, key=lambda key: (key not in _TELLING_KEYS, row[key] is not None))[:2]
        yield shape[0], f"{path}[].{{{','.join(f'{key}:{key}' for key in map(_key, keys))}}}"
    elif shape:
        yield shape[0], f"{path}[:10]"


def _key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else to_json(key)


def _read(level: dict[str, msgspec.Raw] | list[msgspec.Raw], depth: int) -> Shape:
    if isinstance(level, dict):
        return {key: _read_raw(raw, depth - 1) for key, raw in islice(level.items(), _MAX_KEYS)}
    items: Shape = None
    for raw in level[:_SAMPLED_ITEMS]:
        items = _merged(items, _read_raw(raw, depth - 1))
    return len(level), items


def _read_raw(raw: msgspec.Raw, depth: int) -> Shape:
    return _read(_level(raw), depth) if depth and memoryview(raw)[0] in b"[{" else None


def _merged(one: Shape, other: Shape) -> Shape:
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _merged(one.get(key), other.get(key)) for key in islice(one | other, _MAX_KEYS)}
    if isinstance(one, tuple) and isinstance(other, tuple):
        return max(one[0], other[0]), _merged(one[1], other[1])
    return other if one is None else one


def _write(shape: Shape, depth: int) -> str:
    if isinstance(shape, tuple):
        return f"[{shape[0]} of {_write(shape[1], depth)}]" if shape[1] is not None else f"[{shape[0]}]"
    if not shape or not depth:
        return "{}"
    fields = (
        _key(key) + ("" if value is None else f":{_write(value, depth - 1)}") for key, value in shape.items()
    )
    return f"{{{','.join(fields)}}}"


if __name__ == "__main__":
    from rushlight.gateway.tools.results.child_limits import limit_resources

    limit_resources()
    sys.stdout.buffer.write(msgspec.json.encode(sketch_of(sys.stdin.buffer.read())))
