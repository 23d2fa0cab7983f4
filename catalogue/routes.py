"""Which other routes of an API a filled path may reach, on one server or another."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from urllib.parse import unquote

from rushlight.catalogue.operation import Operation

_VARIABLE = re.compile(r"\{([^{}]*)\}")
_NOT_THE_PATH = re.compile(r"\{[?&][^{}]*\}|[?#].*")

_Segment = tuple[str, ...]
"""Literal text in lower case, with a variable between each two."""


@dataclass(slots=True)
class _Node:
    literals: dict[str, "_Node"] = field(default_factory=dict)
    patterns: dict[_Segment, "_Node"] = field(default_factory=dict)
    operations: list[Operation] = field(default_factory=list)


class Routes:
    """The routes of one source, as a tree. Case and empty segments are ignored, as many servers do."""

    def __init__(self, operations: Iterable[Operation]) -> None:
        self._roots: dict[str, _Node] = {}
        for operation in operations:
            node = self._roots.setdefault(operation.method.upper(), _Node())
            for segment in _template(operation.path):
                if len(segment) == 1:
                    node = node.literals.get(segment[0]) or node.literals.setdefault(segment[0], _Node())
                else:
                    node = node.patterns.get(segment) or node.patterns.setdefault(segment, _Node())
            node.operations.append(operation)

    def reached(self, operation: Operation, path: str) -> Iterator[tuple[Operation, dict[str, str]]]:
        """Each route that a server may prefer to `operation` for this encoded path, with its variables."""
        seen, own_length = [], len(_template(operation.path))
        for segments in _readings(path):
            for other, values in _matches(self._roots[operation.method.upper()], segments, own_length):
                if (
                    other.name != operation.name
                    and _may_win(other, operation)
                    and (other, values) not in seen
                ):
                    seen.append((other, values))
                    names = _VARIABLE.findall(_NOT_THE_PATH.sub("", other.path))
                    yield other, {name.strip("+*"): value for name, value in zip(names, values, strict=True)}


def _template(path: str) -> list[_Segment]:
    parts = filter(None, _NOT_THE_PATH.sub("", path).split("/"))
    return [tuple(unquote(text).lower() for text in _VARIABLE.split(part)[::2]) for part in parts]


def _may_win(other: Operation, own: Operation) -> bool:
    """Whether `other` has another shape, or anywhere more literal text. Servers differ on the rest."""
    return any(
        theirs is None or ours is None or (len(ours) > 1 and _weight(theirs) > _weight(ours))
        for theirs, ours in zip_longest(_template(other.path), _template(own.path))
    )


def _weight(segment: _Segment) -> float:
    return sum(map(len, segment)) if len(segment) > 1 else float("inf")


def _readings(path: str) -> list[list[str]]:
    readings = [[unquote(part) for part in path.split("/") if part]]
    if "%" in path:
        # A proxy may decode before its server does, IIS takes `\` for `/`, and Java's drop what follows `;`.
        for decoded in {unquote(path), unquote(unquote(path))}:
            for parts in (
                decoded.split("/"),
                [p.partition(";")[0].strip() for p in re.split(r"[/\\]", decoded)],
            ):
                if (segments := list(filter(None, parts))) not in readings:
                    readings.append(segments)
    # Rails reads `export.json` as `export`, in a format.
    return readings + [[*one[:-1], stem] for one in readings if one and (stem := one[-1].rpartition(".")[0])]


def _matches(root: _Node, segments: list[str], own_length: int) -> Iterator[tuple[Operation, list[str]]]:
    level: list[tuple[_Node, list[str]]] = [(root, [])]
    for at, text in enumerate(segments):
        below = []
        for node, values in level:
            if child := node.literals.get(text.lower()):
                below.append((child, values))
            for segment, child in node.patterns.items():
                if (found := _values(segment, text)) is not None:
                    below.append((child, values + found))
            # A last variable may take the rest of the path, as a file's does. Documents rarely say so.
            if own_length <= at + 1 < len(segments) and (last := node.patterns.get(("", ""))):
                yield from ((operation, [*values, "/".join(segments[at:])]) for operation in last.operations)
        if not (level := below):
            return
    yield from ((operation, values) for node, values in level for operation in node.operations)


def _values(segment: _Segment, text: str) -> list[str] | None:
    if segment == ("", ""):
        return [text]
    first, *middle, last = map(re.escape, segment)
    # Each piece takes its first place and keeps it, so that nothing is tried twice.
    pattern = first + "".join(f"(?>(.+?){piece})" for piece in middle) + f"(.+){last}"
    match = re.fullmatch(pattern, text, re.IGNORECASE | re.DOTALL)
    return list(match.groups()) if match else None
