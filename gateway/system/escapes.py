"""Text with the escapes of JSON, URLs and XML undone, and the way back to where each character stood."""

import html
import re
from bisect import bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate

MAX_ESCAPE = 12  # Characters that one character can take: a surrogate pair, or four percent-encoded bytes.

_HEX = "[0-9A-Fa-f]"
_TRAIL = f"(?:%[89ABab]{_HEX})"
_BACKSLASH = re.compile(
    rf"""(\\(?:u[Dd][89ABab]{_HEX}{{2}}\\u[Dd][C-Fc-f]{_HEX}{{2}}|u{_HEX}{{4}}|x{_HEX}{{2}}|["'\\/bfnrt]))"""
)
_PERCENT = re.compile(
    rf"(%(?:[CDcd]{_HEX}{_TRAIL}|[Ee]{_HEX}{_TRAIL}{{2}}|[Ff][0-4]{_TRAIL}{{3}}|{_HEX}{{2}}))"
)
_ENTITY = re.compile(rf"(&(?:amp|lt|gt|quot|apos|#[0-9]{{1,7}}|#[Xx]{_HEX}{{1,6}});)")
_COLOUR = re.compile(r"(\x1b\[[0-9;]{0,20}m)")  # It ends in a letter, which is no part of the next word.
# As they nest, from the outside in: JSON in JSON, markup, a URL in a URL, and JSON in that.
_LEVELS = (
    *[("\\", _BACKSLASH)] * 2,
    ("\x1b", _COLOUR),
    ("&", _ENTITY),
    *[("%", _PERCENT)] * 2,
    ("\\", _BACKSLASH),
)
_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


class Unescaped:
    """One level of escapes undone. Each stands for exactly one character of `text`."""

    def __init__(self, parts: list[str]) -> None:
        """`parts` are plain text and escapes, in turn."""
        self._parts, self._read = parts, parts.copy()
        self._read[1::2] = map(_character, parts[1::2])
        self.text = "".join(self._read)

    def inward(self, start: int, end: int) -> tuple[int, int]:
        """A span of the escaped text as one of `text`, widened to whole escapes."""
        outer, inner = self._offsets
        return _moved(start, outer, inner, 0), _moved(end, outer, inner, 1)

    def outward(self, start: int, end: int) -> tuple[int, int]:
        """A span of `text` as one of the escaped text."""
        outer, inner = self._offsets
        return _moved(start, inner, outer, 0), _moved(end, inner, outer, 1)

    @cached_property
    def _offsets(self) -> tuple[list[int], list[int]]:
        return [0, *accumulate(map(len, self._parts))], [0, *accumulate(map(len, self._read))]


def unescaped(text: str) -> list[Unescaped]:
    """Each level of escapes in `text`, the outermost first."""
    levels: list[Unescaped] = []
    for mark, escape in _LEVELS:
        if mark in text and len(parts := escape.split(text)) > 1:
            levels.append(Unescaped(parts))
            text = levels[-1].text
    return levels


def _moved(position: int, origin: list[int], target: list[int], rounding: int) -> int:
    part = bisect_right(origin, position) - 1
    within = position - origin[part]
    return target[part + rounding] if within and part % 2 else target[part] + within


@lru_cache(maxsize=8192)
def _character(escape: str) -> str:
    if escape.startswith("\\u"):
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "surrogatepass")
    if escape.startswith(("%", "\\x")):
        data = bytes.fromhex(escape.replace("%", "").removeprefix("\\x"))
        return data.decode(errors="ignore") or chr(data[0])
    if escape.startswith("\\"):
        return _CONTROLS.get(escape[1], escape[1])
    return html.unescape(escape)[:1] or " "
