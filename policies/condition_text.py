"""What a CEL expression reads, from its text. The library that runs it gives no syntax tree."""

import re
from collections.abc import Iterator
from typing import NamedTuple

Path = tuple[str, ...]
"""Keys from a variable down: `args.body['a-b']` is `("body", "a-b")`. Empty for the whole variable."""

_TOKEN = re.compile(
    r"""//[^\n]*
    | [bB]?[rR] (?P<raw>"{3}|'{3}|["']) .*? (?P=raw)
    | [bB]? (?P<quote>"{3}|'{3}|["']) (?:\\.|.)*? (?P=quote)
    | \d[\w.]* | \w+ | `[^`]*` | [=!<>]= | && | \|\| | \S""",
    re.VERBOSE | re.DOTALL,
)
_PLAIN_STRING = re.compile(r"""(["'])([^"'\\]*)\1""")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BOUNDS = ("", "(", ")", "&&", "||", "?", ":", ",")


class Use(NamedTuple):
    """One mention of a variable."""

    path: Path
    presence_only: bool
    """It asks only whether the key is there."""
    compared_with: str | None
    """The one token that it is compared with, as written."""


def tokens_of(text: str) -> list[str]:
    """Without comments. A string is one token, with its quotes."""
    return [match[0] for match in _TOKEN.finditer(text) if not match[0].startswith("//")]


def string_in(token: str) -> str | None:
    """The text of a string literal that has no escapes or prefix."""
    match = _PLAIN_STRING.fullmatch(token)
    return match[2] if match else None


def uses_of(variable: str, tokens: list[str]) -> Iterator[Use]:
    """A path ends where the next key is computed, so it always covers all that may be read."""
    padded = ["", "", "", *tokens, "", "", ""]
    for at, token in enumerate(padded):
        # A dot before the name selects a field, unless nothing stands before it.
        if token != variable or (
            padded[at - 1] == "."
            and re.search(r"""[\w)\]}"'`]$""", padded[at - 2])
            and padded[at - 2] != "in"
        ):
            continue
        path, end = _path(padded, at + 1)
        before, after = padded[at - 3 : at], padded[end : end + 3]
        asked = string_in(before[1]) if before[2] == "in" and before[0] in _BOUNDS else None
        if asked is not None and not path and after[0] in _BOUNDS:
            yield Use((asked,), True, None)
            continue
        compared = before[2] in _BOUNDS and after[0] in _COMPARISONS and after[2] in _BOUNDS
        yield Use(path, before[1:] == ["has", "("] and after[0] == ")", after[1] if compared else None)


def _path(tokens: list[str], at: int) -> tuple[Path, int]:
    keys = []
    while True:
        mark, name, following = tokens[at : at + 3]
        if mark == "." and following != "(":
            keys.append(name.strip("`"))
            at += 2
        elif mark == "[" and following == "]" and (key := string_in(name)) is not None:
            keys.append(key)
            at += 3
        else:
            return tuple(keys), at
