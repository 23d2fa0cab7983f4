"""Finds operations that a new version of a source would take out from under a rule."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from rushlight.catalogue.operation import Operation
from rushlight.catalogue.selector import Selector
from rushlight.policies.rules import Rule

_NAMING_FIELDS = ("operations", "paths", "tags")


def escape(rules: Iterable[Rule], before: Sequence[Operation], after: Sequence[Operation]) -> str | None:
    """Which `deny` or `confirm` rule would lose an operation of `before`, if `after` replaced them."""
    known = {operation.name for operation in before}
    fresh = [operation for operation in after if operation.name not in known]
    # An operation lives on under its name or its origin, or else as a new one with its summary.
    heirs = (
        {operation.name: operation for operation in after},
        {operation.origin: operation for operation in after},
        {operation.summary: operation for operation in fresh if operation.summary},
    )
    for rule in rules:
        selector = rule.selector
        for old in filter(selector.matches, before if rule.effect != "allow" else ()):
            heir = heirs[0].get(old.name) or heirs[1].get(old.origin) or heirs[2].get(old.summary)
            if heir and not selector.matches(heir):
                return (
                    f"{rule.label} matches {old.name}, but would not match it as {heir.name} ({heir.origin})"
                )
            if not heir and not any(map(selector.matches, fresh)) and _left_idle(selector, old, after):
                return f"{rule.label} names {old.name}, which would be gone"
    return None


def moved_out(rules: Iterable[Rule], before: Sequence[Operation], after: Sequence[Operation]) -> str | None:
    """As `escape`, for a source that has left and one that has come: perhaps the same, renamed."""
    arrived = {(operation.name.partition("_")[2], operation.origin) for operation in after}
    return escape(rules, [o for o in before if (o.name.partition("_")[2], o.origin) in arrived], after)


def _left_idle(selector: Selector, gone: Operation, after: Sequence[Operation]) -> bool:
    return any(one.matches(gone) and not any(map(one.matches, after)) for _, one in single_patterns(selector))


def single_patterns(selector: Selector) -> Iterator[tuple[str, Selector]]:
    """Each name, path and tag that `selector` lists, with `selector` narrowed to that one."""
    for field in _NAMING_FIELDS:
        for pattern in getattr(selector, field) or ():
            yield pattern, structs.replace(selector, **{field: (pattern,)})
