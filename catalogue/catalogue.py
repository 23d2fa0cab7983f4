"""The catalogue: every source's index as one unchanging whole. To change it, swap in another."""

import copy
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from rushlight.catalogue.index.features import FEATURES, Features, squashed
from rushlight.catalogue.index.keywords import KeywordIndex
from rushlight.catalogue.index.query import Query, filter_key
from rushlight.catalogue.index.spelling import Speller
from rushlight.catalogue.operation import Operation
from rushlight.catalogue.selector import Selector
from rushlight.catalogue.source_index import SourceIndex

Mask = NDArray[np.bool_]
"""One flag for each operation, in catalogue order."""


class Catalogue:
    """Never changed once built. A "place" is a position in `operations`, the same on every replica."""

    def __init__(self, indexes: Iterable[SourceIndex] = ()) -> None:
        # Sorted, so that replicas agree whichever source happened to load first.
        self.indexes = {index.source: index for index in sorted(indexes, key=lambda s: s.source)}
        self.operations = list(chain.from_iterable(s.operations for s in self.indexes.values()))
        self.places = {operation.name: place for place, operation in enumerate(self.operations)}
        self.spans: dict[str, slice] = {}
        start = 0
        for source, index in self.indexes.items():
            self.spans[source] = slice(start, start := start + len(index.operations))
        self._selected: dict[Selector, Mask] = {}

    @classmethod
    def indexed(cls, indexes: Iterable[SourceIndex]) -> "Catalogue":
        """With all that search needs built now, so that no request waits for it."""
        catalogue = cls(indexes)
        for part in ("keywords", "features", "speller", "source_beginnings", "_tagged"):
            getattr(catalogue, part)
        return catalogue

    def __len__(self) -> int:
        return len(self.operations)

    def find(self, name: str) -> Operation | None:
        place = self.places.get(name)
        return None if place is None else self.operations[place]

    @cached_property
    def keywords(self) -> KeywordIndex:
        return KeywordIndex([index.postings for index in self.indexes.values()])

    @cached_property
    def features(self) -> Features:
        return np.frombuffer(b"".join(index.features.tobytes() for index in self.indexes.values()), FEATURES)

    @cached_property
    def speller(self) -> Speller:
        return Speller(index.vocabulary for index in self.indexes.values())

    @cached_property
    def aliased(self) -> dict[int, list[int]]:
        """Places, by the `phrase_key` of an alias."""
        places = defaultdict(list)
        for source, index in self.indexes.items():
            for key, at in index.aliases:
                places[key].append(self.spans[source].start + at)
        return places

    @cached_property
    def spoken_sources(self) -> dict[str, str]:
        return {squashed(source): source for source in self.indexes}

    @cached_property
    def source_beginnings(self) -> frozenset[str]:
        """Every way in which one of `spoken_sources` begins, which rules out most words at once."""
        return frozenset(name[:end] for name in self.spoken_sources for end in range(1, len(name) + 1))

    @cached_property
    def is_mostly_http(self) -> bool:
        indexes = (index.operations for index in self.indexes.values())
        return 2 * sum(
            len(operations) for operations in indexes if operations and operations[0].method
        ) > len(self)

    def select(self, selector: Selector) -> Mask:
        """Worked out once for each selector."""
        if (mask := self._selected.get(selector)) is None:
            mask = np.zeros(len(self), np.bool_)
            places = [at for at in self._candidates(selector) if selector.matches(self.operations[at])]
            mask[places] = True
            mask.flags.writeable = False
            self._selected[selector] = mask
        return mask

    def _candidates(self, selector: Selector) -> Iterator[int]:
        """Most rules begin with a name, and thousands of them must not each cost a pass over all."""
        prefixes = [pattern.partition("*")[0] for pattern in selector.operations or ("",)]
        if all("_" in prefix[:-1] for prefix in prefixes):
            names = self._sorted_names
            for prefix in prefixes:
                found = names[bisect_left(names, prefix) : bisect_left(names, prefix + "\x7f")]
                yield from map(self.places.__getitem__, found)
        else:
            for source, span in self.spans.items():
                if selector.reaches(source):
                    yield from range(span.start, span.stop)

    @cached_property
    def _sorted_names(self) -> list[str]:
        return sorted(self.places)

    def with_operations(self, changed: Iterable[Operation]) -> "Catalogue":
        """A copy in which these stand for their namesakes. Places and search stay as they are."""
        other = copy.copy(self)
        other.operations, other._selected = list(self.operations), {}
        for operation in changed:
            other.operations[self.places[operation.name]] = operation
        return other

    def narrow(self, query: Query, mask: Mask | None) -> Mask | None:
        """`mask`, less what the query's filters leave out. Filters of one kind are alternatives."""
        if query.sources:
            mask = self._within(self._sourced, query.sources, mask)
        if query.tags:
            mask = self._within(self._tagged, query.tags, mask)
        return mask

    def _within(
        self, groups: Mapping[str, slice | list[int]], keys: Iterable[str], mask: Mask | None
    ) -> Mask:
        chosen = np.zeros(len(self), np.bool_)
        for key in keys:
            chosen[groups.get(key, slice(0))] = True
        return chosen if mask is None else chosen & mask

    @cached_property
    def _sourced(self) -> dict[str, slice]:
        return {filter_key(source): span for source, span in self.spans.items()}

    @cached_property
    def _tagged(self) -> dict[str, list[int]]:
        tagged = defaultdict(list)
        for place, operation in enumerate(self.operations):
            for tag in operation.tags:
                tagged[filter_key(tag)].append(place)
        return tagged
