"""The outline of a JSON result, from which a model can write a selection."""

import re
from itertools import islice

import msgspec

from rushlight.catalogue.text import clip, to_json

SHAPE_BYTES = 900
_SAMPLED_ITEMS = 8
_MAX_KEYS = 150
_BARE_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)

# One level at a time, with the rest left as slices of the input: no tree of a 64 MB result is built.
_level = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw]).decode

Shape = dict[str, "Shape"] | tuple[int, "Shape"] | None
"""An object's keys, an array's length and items, or a scalar."""


def shape_of(text: bytes) -> str | None:
    """Such as `{items:[3000 of {id,user:{login}}],total}`. None if `text` is no JSON object or array."""
    try:
        shape = _read(_level(text), 5)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None
    for depth in (5, 4, 3, 2, 1):
        if len((written := _write(shape, depth)).encode()) <= SHAPE_BYTES:
            break
    return clip(written, SHAPE_BYTES)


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
        (key if _BARE_KEY.fullmatch(key) else to_json(key))
        + ("" if value is None else f":{_write(value, depth - 1)}")
        for key, value in shape.items()
    )
    return f"{{{','.join(fields)}}}"
