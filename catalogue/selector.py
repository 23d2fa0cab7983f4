"""Choosing operations by name, source, tag, method and path: for curation and for rules alike."""

import re
from functools import cache

from msgspec import Struct

from rushlight.catalogue.operation import Operation


@cache  # Patterns come only from the configuration. A bounded cache would miss on every pass over many.
def _globs(patterns: tuple[str, ...], flags: int = 0) -> re.Pattern[str]:
    # Only `*` is special: paths are full of braces, brackets and question marks.
    return re.compile("|".join(map(_glob, patterns)) or "(?!)", re.DOTALL | flags)


def _glob(pattern: str) -> str:
    """A piece between two stars takes its first place and keeps it, so that nothing is tried twice."""
    first, *rest = map(re.escape, pattern.split("*"))
    return first + "".join(f"(?>.*?{piece})" for piece in rest[:-1]) + (f".*{rest[-1]}" if rest else "")


def matches_any(patterns: tuple[str, ...], text: str) -> bool:
    """Against the whole text, with case. Only `*` is special, and no patterns match nothing."""
    return _globs(patterns).fullmatch(text) is not None


@cache
def _source_patterns(names: tuple[str, ...]) -> tuple[str, ...]:
    """`shop_get*` reaches only `shop`, but the star in `sh*_list` may run on past the source's name."""
    return tuple("".join(name.partition("_")[0].partition("*")[:2]) for name in names)


class Selector(Struct, frozen=True):
    """Matches an operation that fits every field given, and within a field any pattern."""

    operations: tuple[str, ...] | None = None
    sources: tuple[str, ...] | None = None
    tags: tuple[str, ...] | None = None
    methods: tuple[str, ...] | None = None
    paths: tuple[str, ...] | None = None
    read_only: bool | None = None

    def reaches(self, source: str) -> bool:
        """False only if no operation of `source` can match."""
        return (self.sources is None or matches_any(self.sources, source)) and (
            self.operations is None or matches_any(_source_patterns(self.operations), source)
        )

    def matches(self, operation: Operation) -> bool:
        return (
            (self.read_only is None or self.read_only == operation.read_only)
            and (self.sources is None or matches_any(self.sources, operation.source))
            and (self.operations is None or matches_any(self.operations, operation.name))
            and (self.methods is None or _fits(self.methods, operation.method, re.IGNORECASE))
            and (self.paths is None or _fits(self.paths, operation.path))
            and (self.tags is None or any(_fits(self.tags, tag, re.IGNORECASE) for tag in operation.tags))
        )


def _fits(patterns: tuple[str, ...], text: str, flags: int = 0) -> bool:
    """An operation with no method or path fits no pattern for one, not even `*`."""
    return bool(text) and _globs(patterns, flags).fullmatch(text) is not None
