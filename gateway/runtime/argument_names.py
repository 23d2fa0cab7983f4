"""Whether any operation under a rule takes an argument that its condition names."""

import time
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from msgspec import Struct

from rushlight.catalogue.operation import Operation
from rushlight.catalogue.selector import Selector
from rushlight.catalogue.source_index import SourceIndex
from rushlight.gateway.runtime.suspects import type_clash
from rushlight.gateway.system.steps import Steps, in_turns
from rushlight.gateway.tools.snapshot import ServedSource
from rushlight.policies.condition_text import Path, Use
from rushlight.policies.shapes import Argument


class Found(Struct, frozen=True):
    """What the operations under a rule say of one use of an argument."""

    fits: bool = False
    """One declares it, with a type that suits."""
    clash: str | None = None
    """One declares it, with another type."""
    is_open: bool = False
    """One takes keys that it does not list."""
    is_closed: bool = False
    """One does not take it."""

    @property
    def is_wrong(self) -> bool:
        return self.is_closed and not (self.fits or self.clash or self.is_open)

    def __or__(self, other: "Found") -> "Found":
        return Found(
            self.fits or other.fits,
            self.clash or other.clash,
            self.is_open or other.is_open,
            self.is_closed or other.is_closed,
        )


class ArgumentNames:
    """Schemas are built on first use, so a wrong name costs building all. Each answer is remembered."""

    def __init__(self) -> None:
        self._known: WeakKeyDictionary[SourceIndex, dict[tuple[Selector, Use], Found]] = WeakKeyDictionary()

    def find(self, served: Iterable[ServedSource], selector: Selector, use: Use, deadline: float) -> Found:
        """It counts as wrong if the answer is not known by `deadline`, on the monotonic clock."""
        steps = self._search(served, selector, use)
        try:
            while True:
                next(steps)
                if time.monotonic() > deadline:
                    return Found(is_closed=True)
        except StopIteration as end:
            found: Found = end.value
            return found

    async def prepare(self, served: Iterable[ServedSource], selector: Selector, use: Use) -> None:
        """Work out the answer while other callers are served."""
        await in_turns(self._search(served, selector, use))

    def _search(self, served: Iterable[ServedSource], selector: Selector, use: Use) -> Steps[Found]:
        total = Found()
        for source in served:
            index = source.loaded.index
            if total.fits or not selector.reaches(index.source):
                continue
            known = self._known.setdefault(index, {})
            if (found := known.get((selector, use))) is None:
                found = Found()
                for operation in filter(selector.matches, index.operations):
                    if (found := found | _in_operation(source, operation, use)).fits:
                        break
                    yield
                known[selector, use] = found
            total |= found
        return total


def _in_operation(source: ServedSource, operation: Operation, use: Use) -> Found:
    if (argument := argument_of(source, operation, use.path)) is None:
        return Found(is_closed=True)
    if not argument.is_declared:
        return Found(is_open=True)
    clash = type_clash(use, argument.shape)
    return Found(fits=not clash, clash=clash)


def argument_of(source: ServedSource, operation: Operation, path: Path) -> Argument | None:
    """None if the operation takes no such argument."""
    try:
        return source.loaded.define(operation).shape().at(path)
    except Exception:  # Nor can it be called; that reports the cause.
        return None
