"""The part of a catalogue that one caller may see."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rushlight.catalogue.catalogue import Catalogue, Mask
from rushlight.catalogue.index.query import filter_key
from rushlight.catalogue.operation import Operation


@dataclass(frozen=True, eq=False)
class View:
    """An operation is visible only if it passes both `mask` and `admits`."""

    catalogue: Catalogue
    mask: Mask | None = None
    """What is known in bulk. None hides nothing."""
    admits: Callable[[Operation], Awaitable[bool]] | None = None
    """A further test, asked one operation at a time. With one, nothing can be counted or summed up."""

    @cached_property
    def sources(self) -> dict[str, int]:
        """Visible operations by source, largest first."""
        if self.admits:
            return {}
        counts = {
            source: span.stop - span.start if self.mask is None else int(np.count_nonzero(self.mask[span]))
            for source, span in self.catalogue.spans.items()
        }
        return {source: n for source, n in sorted(counts.items(), key=lambda item: -item[1]) if n}

    @cached_property
    def size(self) -> int:
        return sum(self.sources.values())

    def tags(self, within: Mask | None) -> dict[str, int]:
        """Operations by tag, largest first, among those of `within`, which holds only visible ones."""
        if self.admits:
            return {}
        operations = map(self.catalogue.operations.__getitem__, self.places(within))
        counts = Counter(filter_key(tag) for operation in operations for tag in operation.tags)
        return dict(counts.most_common())

    def places(self, mask: Mask | None) -> Iterable[int]:
        return range(len(self.catalogue)) if mask is None else np.flatnonzero(mask)

    async def take(self, places: Iterable[int], count: int | None = None) -> list[Operation]:
        """The first `count` admitted operations among `places`, which the mask has already passed."""
        taken: list[Operation] = []
        for place in places:
            operation = self.catalogue.operations[place]
            if self.admits is None or await self.admits(operation):
                taken.append(operation)
                if len(taken) == count:
                    break
        return taken
