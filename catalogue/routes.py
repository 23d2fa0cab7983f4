"""Which other routes of an API a filled path may reach, on one server or another."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import zip_longest
from typing import Protocol, runtime_checkable
from urllib.parse import unquote

from msgspec import Struct

from rushlight.catalogue.operation import Operation
from rushlight.catalogue.path_keys import ANY_SEGMENTS, Route, span_expression

_VARIABLE = re.compile(r"\{([^{}]*)\}")
_NOT_THE_PATH = re.compile(r"\{[?&][^{}]*\}|[?#].*")
_MAX_SEGMENTS = 256  # Past this, matching several spans could take long, so their literal text decides.
_ANY_TEXT = "\0"

_Segment = tuple[str, ...]
"""Literal text in lower case, with a variable between each two."""


class _Known:
    """An operation's route, ready to be compared."""

    def __init__(self, operation: Operation, route: Route) -> None:
        self.operation, self.spans = operation, route.spans
        self.path = _NOT_THE_PATH.sub("", route.key)
        self.names: list[str] = _VARIABLE.findall(self.path)

    @cached_property
    def template(self) -> list[_Segment]:
        return _template(self._spelled("{}", "{}"))

    @cached_property
    def expression(self) -> re.Pattern[str]:
        """Matches decoded segments, each after a slash, with a group for each variable."""
        texts = _VARIABLE.split(re.sub("/+", "/", f"/{self.path}").removesuffix("/"))
        texts[::2] = [re.escape(unquote(text)) for text in texts[::2]]
        texts[1::2] = [f"({span_expression(self.spans.get(name, '*'))})" for name in self.names]
        return re.compile("".join(texts), re.IGNORECASE)

    def values(self, segments: list[str]) -> list[str] | None:
        # A slash within a segment must not count as one between two.
        path = "".join("/" + segment.replace("/", _ANY_TEXT) for segment in segments)
        lower = path.lower()
        if not all(text in lower for segment in self.template for text in segment):
            return None
        if len(segments) > _MAX_SEGMENTS:
            return [path[1:]] * len(self.names)
        match = self.expression.fullmatch(path)
        return [value.replace(_ANY_TEXT, "/") for value in match.groups()] if match else None

    def covers(self, other: "_Known") -> bool:
        """Whether every path of `other` fits this too, so that a server prefers `other`."""
        samples = (other._spelled(_ANY_TEXT, "/".join(_ANY_TEXT * count)) for count in (1, 20))
        return all(self.values([unquote(s) for s in path.split("/") if s]) is not None for path in samples)

    def named(self, values: list[str]) -> dict[str, str]:
        quoted = {name for name in self.names if f"'{{{name}}}'" in self.path}
        return {
            n: v.replace("''", "'") if n in quoted else v for n, v in zip(self.names, values, strict=True)
        }

    def _spelled(self, one: str, many: str) -> str:
        def spell(variable: re.Match[str]) -> str:
            return self.spans.get(variable[1], "*").replace(ANY_SEGMENTS, many).replace("*", one)

        return _VARIABLE.sub(spell, self.path)


class _Node(Struct):
    literals: dict[str, "_Node"] = {}
    patterns: dict[_Segment, "_Node"] = {}
    routes: list[_Known] = []


def _as_written(operation: Operation) -> Route:
    return Route(operation.path, {})


class Routes:
    """The routes of one source, as a tree. Case and empty segments are ignored, as many servers do."""

    def __init__(
        self, operations: Iterable[Operation], route_of: Callable[[Operation], Route] = _as_written
    ) -> None:
        self._roots: dict[str, _Node] = {}
        self._spanning: dict[str, list[_Known]] = {}
        self._known: dict[str, _Known] = {}
        for operation in operations:
            route = route_of(operation)
            known = self._known[operation.name] = _Known(operation, route)
            node = self._roots.setdefault(operation.method.upper(), _Node())
            if route.spans:
                self._spanning.setdefault(operation.method.upper(), []).append(known)
                continue
            for segment in known.template:
                if len(segment) == 1:
                    node = node.literals.get(segment[0]) or node.literals.setdefault(segment[0], _Node())
                else:
                    node = node.patterns.get(segment) or node.patterns.setdefault(segment, _Node())
            node.routes.append(known)

    def reached(self, operation: Operation, path: str) -> Iterator[tuple[Operation, dict[str, str]]]:
        """Each route that a server may prefer to `operation` for this encoded path, with its variables."""
        own, seen = self._known[operation.name], []
        is_open = any(
            own.path.endswith(f"{{{n}}}") and s.endswith(ANY_SEGMENTS) for n, s in own.spans.items()
        )
        own_length = path.rstrip("/").count("/") if own.spans and not is_open else len(own.template)
        for segments in _readings(path):
            for other, values in self._rivals(own, segments, own_length):
                if other is not own and (other, values) not in seen:
                    seen.append((other, values))
                    yield other.operation, other.named(values)

    def _rivals(
        self, own: _Known, segments: list[str], own_length: int
    ) -> Iterator[tuple[_Known, list[str]]]:
        method = own.operation.method.upper()
        for other, values in _matches(self._roots[method], segments, own_length):
            if not other.covers(own) if own.spans else _may_win(other, own):
                yield other, values
        for other in self._spanning.get(method, ()):
            found = other.values(segments)
            if found is not None and not (other.covers(own) and own.values(segments) is not None):
                yield other, found


@runtime_checkable
class Routed(Protocol):
    """What defines the operations of an HTTP source, and so knows their routes."""

    def routes(self, operations: Iterable[Operation]) -> Routes: ...


def _template(path: str) -> list[_Segment]:
    parts = filter(None, path.split("/"))
    return [tuple(unquote(text).lower() for text in _VARIABLE.split(part)[::2]) for part in parts]


def _may_win(other: _Known, own: _Known) -> bool:
    """Whether `other` has another shape, or anywhere more literal text. Servers differ on the rest."""
    return any(
        theirs is None or ours is None or (len(ours) > 1 and _weight(theirs) > _weight(ours))
        for theirs, ours in zip_longest(other.template, own.template)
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


def _matches(root: _Node, segments: list[str], own_length: int) -> Iterator[tuple[_Known, list[str]]]:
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
                yield from ((route, [*values, "/".join(segments[at:])]) for route in last.routes)
        if not (level := below):
            return
    yield from ((route, values) for node, values in level for route in node.routes)


def _values(segment: _Segment, text: str) -> list[str] | None:
    if segment == ("", ""):
        return [text]
    first, *middle, last = map(re.escape, segment)
    # Each piece takes its first place and keeps it, so that nothing is tried twice.
    pattern = first + "".join(f"(?>(.+?){piece})" for piece in middle) + f"(.+){last}"
    match = re.fullmatch(pattern, text, re.IGNORECASE | re.DOTALL)
    return list(match.groups()) if match else None
