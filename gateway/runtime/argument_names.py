"""Whether any operation under a rule takes an argument that its condition names."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from weakref import WeakKeyDictionary

from rushlight.catalogue.operation import Operation
from rushlight.catalogue.selector import Selector
from rushlight.catalogue.source_index import SourceIndex
from rushlight.gateway.tools.snapshot import ServedSource
from rushlight.policies.condition_text import Path
from rushlight.policies.shapes import Shape

Found = Shape | bool
"""The argument in the first operation that takes it; or else whether the rule is about no operation."""


class ArgumentNames:
    """Schemas are built on first use, so a wrong name costs building all. Each answer is remembered."""

    def __init__(self) -> None:
        self._known: WeakKeyDictionary[SourceIndex, dict[tuple[Selector, Path], Found]] = WeakKeyDictionary()

    def find(self, served: Iterable[ServedSource], selector: Selector, path: Path, deadline: float) -> Found:
        """False as well if the answer is not known by `deadline`, on the monotonic clock."""
        for found in self._search(served, selector, path):
            if found is not None:
                return found
            if time.monotonic() > deadline:
                break
        return False

    async def prepare(self, served: Iterable[ServedSource], selector: Selector, path: Path) -> None:
        """Work out the answer while other callers are served."""
        for _ in self._search(served, selector, path):
            await asyncio.sleep(0)

    def _search(
        self, served: Iterable[ServedSource], selector: Selector, path: Path
    ) -> Iterator[Found | None]:
        """Gives None after each schema, and the answer last."""
        is_idle = True
        for source in served:
            index = source.loaded.index
            if not selector.reaches(index.source):
                continue
            known = self._known.setdefault(index, {})
            if (found := known.get((selector, path))) is None:
                found = True
                for operation in filter(selector.matches, index.operations):
                    if found := argument_of(source, operation, path) or False:
                        break
                    yield None
                known[selector, path] = found
            if isinstance(found, Shape):
                yield found
                return
            is_idle &= found
        yield is_idle


def argument_of(source: ServedSource, operation: Operation, path: Path) -> Shape | None:
    """None if the operation takes no such argument."""
    try:
        return source.loaded.define(operation).shape().at(path)
    except Exception:  # Nor can it be called; that reports the cause.
        return None
