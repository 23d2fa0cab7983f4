"""JSON with comments and trailing commas, edited in place so that every other byte survives."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

MAX_DEPTH = 100

_SPACE = " \t\r\n"
_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_NEWLINE = re.compile(r"\r\n|\n|\r")
_LINE_START = re.compile(r"(?:\r\n|\n|\r)[ \t]*")
_SCALARS = json.JSONDecoder()


@dataclass(slots=True)
class Node:
    """A value, parsed from `text[start:end]`. Only an object has `members`."""

    start: int
    end: int
    value: Any
    members: "list[Member]" = field(default_factory=list)

    def find(self, key: str) -> "Member | None":
        """Of duplicates the last counts, as it does for the editors."""
        return next((member for member in reversed(self.members) if member.key == key), None)


@dataclass(slots=True)
class Member:
    """A key and its value. `start` and `comma` are offsets in the text; `comma` is None if none follows."""

    key: str
    before: int
    """The end of the brace or comma that precedes it."""
    start: int
    node: Node
    comma: int | None


def parse(text: str) -> Node | None:
    """None if there are only comments and space. Raises `json.JSONDecodeError`."""
    start = _skip(text, int(text.startswith("\ufeff")))
    if start == len(text):
        return None
    root = _node(text, start, 0)
    if (rest := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, rest)
    return root


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _node(text: str, start: int, depth: int) -> Node:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closer is None:
        try:
            value, end = _SCALARS.raw_decode(text, start)
        except json.JSONDecodeError:
            raise
        except ValueError:
            raise json.JSONDecodeError("Too many digits", text, start) from None
        return Node(start, end, value)
    if depth == MAX_DEPTH:
        raise json.JSONDecodeError("Nested too deeply", text, start)
    members = []
    before = start + 1
    while not text.startswith(closer, first := _skip(text, before)):
        key, at = _key(text, first) if closer == "}" else ("", first)
        node = _node(text, at, depth + 1)
        at = _skip(text, node.end)
        comma = at if text.startswith(",", at) else None
        if comma is None and not text.startswith(closer, at):
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, at)
        members.append(Member(key, before, first, node, comma))
        before = at + (comma is not None)
    if closer == "]":
        return Node(start, first + 1, [member.node.value for member in members])
    return Node(start, first + 1, {member.key: member.node.value for member in members}, members)


def _key(text: str, start: int) -> tuple[str, int]:
    if not text.startswith('"', start):
        raise json.JSONDecodeError("Expecting a name in double quotes", text, start)
    key, end = _SCALARS.raw_decode(text, start)
    if not text.startswith(":", colon := _skip(text, end)):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    return key, _skip(text, colon + 1)


def put(text: str, section: str, key: str, value: Any) -> str:
    """`text` with `value` at `section.key`. The root and the section are objects, or missing."""
    newline = found[0] if (found := _NEWLINE.search(text)) else "\n"
    root = parse(text)
    if root is None:
        ended = not text.lstrip("\ufeff") or text.endswith(("\r", "\n"))
        return put(text + newline * (not ended) + "{}" + newline, section, key, value)
    indented = re.compile(r"[\r\n]([ \t]+)\"").search(text, root.start)
    unit = indented[1] if indented else "  "
    holder = root.find(section)
    parent, depth = (holder.node, 2) if holder else (root, 1)
    if not holder:
        key, value = section, {key: value}
    line = newline + unit * depth
    written = json.dumps(value, indent=unit).replace("\n", line)
    if old := parent.find(key):
        return text[: old.node.start] + written + text[old.node.end :]
    # In first place it brings its own comma, so no neighbour changes.
    tail = "," if parent.members else newline + unit * (depth - 1)
    at = parent.start + 1
    return f"{text[:at]}{line}{json.dumps(key)}: {written}{tail}{text[at:]}"


def remove(text: str, section: str, key: str) -> str:
    """`text` without `section.key`, duplicates included. Comments around it stay."""
    while (root := parse(text)) and (holder := root.find(section)) and (member := holder.node.find(key)):
        head, tail = text[: member.start], text[member.node.end :]
        if member.comma is not None:
            tail = text[member.node.end : member.comma] + text[member.comma + 1 :]
        elif len(holder.node.members) > 1:
            head = head[: member.before - 1] + head[member.before :]
        ends = (other.node.end for other in holder.node.members if other.start < member.start)
        commented = "//" in text[max(ends, default=member.before) : member.start]
        if len(holder.node.members) == 1 and not commented and (closing := _LINE_START.match(tail)):
            # `put` indents the closing brace as it does the section; the rest was there before.
            indent = re.compile(r"[\r\n]([ \t]*)$").search(head, member.before)
            width = len(closing[0].rstrip(" \t")) + (len(indent[1]) // 2 if indent else 0)
            tail = tail[min(width, closing.end()) :]
        # A line comment must keep the line break that ends it.
        text = (head if commented and not _NEWLINE.match(tail) else head.rstrip(_SPACE)) + tail
    return text
