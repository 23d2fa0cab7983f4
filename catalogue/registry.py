"""The catalogue: every source's section as one unchanging whole. To change it, swap in another."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from rushlight.catalogue.keywords import KeywordIndex
from rushlight.catalogue.operation import Operation
from rushlight.catalogue.query import Query, filter_key
from rushlight.catalogue.section import Section
from rushlight.catalogue.selector import Selector
from rushlight.catalogue.spelling import Speller
from rushlight.catalogue.traits import TRAITS, Traits, squashed

Mask = NDArray[np.bool_]
"""One flag for each operation, in catalogue order."""


class Catalogue:
    def __init__(self, sections: Iterable[Section] = ()) -> None:
        # Sorted, so that replicas agree whichever source happened to load first.
        self.sections = {section.source: section for section in sorted(sections, key=lambda s: s.source)}
        self.operations = list(chain.from_iterable(s.operations for s in self.sections.values()))
        self.places = {operation.name: place for place, operation in enumerate(self.operations)}
        self.spans: dict[str, slice] = {}
        start = 0
        for source, section in self.sections.items():
            self.spans[source] = slice(start, start := start + len(section.operations))
        self._selected: dict[Selector, Mask] = {}

    @classmethod
    def indexed(cls, sections: Iterable[Section]) -> "Catalogue":
        """With all that search needs built now, so that no request waits for it."""
        catalogue = cls(sections)
        for part in ("keywords", "traits", "speller", "_tagged"):
            getattr(catalogue, part)
        return catalogue

    def __len__(self) -> int:
        return len(self.operations)

    def find(self, name: str) -> Operation | None:
        place = self.places.get(name)
        return None if place is None else self.operations[place]

    @cached_property
    def keywords(self) -> KeywordIndex:
        return KeywordIndex([section.postings for section in self.sections.values()])

    @cached_property
    def traits(self) -> Traits:
        return np.frombuffer(b"".join(section.traits.tobytes() for section in self.sections.values()), TRAITS)

    @cached_property
    def speller(self) -> Speller:
        return Speller(section.vocabulary for section in self.sections.values())

    @cached_property
    def aliased(self) -> dict[int, list[int]]:
        """Places, by the `phrase_key` of an alias."""
        places = defaultdict(list)
        for source, section in self.sections.items():
            for key, index in section.aliases:
                places[key].append(self.spans[source].start + index)
        return places

    @cached_property
    def spoken_sources(self) -> dict[str, str]:
        return {squashed(source): source for source in self.sections}

    @cached_property
    def is_mostly_http(self) -> bool:
        sections = (section.operations for section in self.sections.values())
        return 2 * sum(
            len(operations) for operations in sections if operations and operations[0].method
        ) > len(self)

    def select(self, selector: Selector) -> Mask:
        """Worked out once for each selector."""
        if (mask := self._selected.get(selector)) is None:
            mask = np.zeros(len(self), np.bool_)
            for source, span in self.spans.items():
                if selector.reaches(source):
                    mask[span] = list(map(selector.matches, self.operations[span]))
            mask.flags.writeable = False
            self._selected[selector] = mask
        return mask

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
