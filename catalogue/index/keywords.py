"""BM25F scores over the postings of all source indexes."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rushlight.catalogue.index.postings import Postings

K1 = 1.2
B = 0.4
_NO_ROWS = slice(0)

Scores = NDArray[np.float32]
Marks = NDArray[np.uint8]
T = TypeVar("T", bound=np.generic)


class KeywordIndex:
    """Indexes are laid end to end and only their term lists are merged, so a swap stays cheap."""

    def __init__(self, parts: Sequence[Postings]) -> None:
        sizes = [len(part.lengths) for part in parts]
        firsts = np.cumsum([0, *sizes], dtype=np.int32)
        self.size = sum(sizes)
        self._operations = _joined([p.operations + n for p, n in zip(parts, firsts, strict=False)], np.int32)
        lengths = _joined([part.lengths for part in parts], np.float32)
        damping = K1 * (1 - B + B * lengths / max(float(lengths.sum()) / max(self.size, 1), 1))
        frequencies = _joined([part.frequencies for part in parts], np.float32)
        self._saturated = frequencies * (K1 + 1) / (frequencies + damping[self._operations])
        self._marks = _joined([part.marks for part in parts], np.uint8)

        terms = _joined([part.terms for part in parts], np.int64)
        counts = _joined([part.counts for part in parts], np.int32)
        order = np.argsort(terms, kind="stable")  # So that a term's lists are in catalogue order.
        # These are read one number at a time, which costs a fraction as much through a memoryview.
        self._terms = terms[order].data
        self._counts = counts[order].data
        self._starts = (np.cumsum(counts, dtype=np.int64) - counts)[order].data

    def holders(self, term: int) -> NDArray[np.int32]:
        """The operations that hold `term`."""
        return self._operations[self._rows(term)]

    def count(self, term: int, mask: NDArray[np.bool_] | None = None) -> int:
        """How many operations hold `term`, among those of `mask`."""
        if mask is None:
            return sum(self._counts[self._lists(term)])
        return int(np.count_nonzero(mask[self.holders(term)]))

    def holds(self, term: int, place: int) -> bool:
        lists, operations = self._lists(term), self._operations.data
        at = bisect_right(self._starts, place, lists.start, lists.stop, key=operations.__getitem__) - 1
        if at < lists.start:
            return False
        start = self._starts[at]
        return operations[bisect_right(operations, place, start, start + self._counts[at]) - 1] == place

    def match(self, terms: Iterable[int]) -> tuple[Scores, Marks]:
        """For each operation, its score, and the marks of the fields in which it holds any of `terms`."""
        scores, marks = np.zeros(self.size, np.float32), np.zeros(self.size, np.uint8)
        for term in dict.fromkeys(terms):
            if (rows := self._rows(term)) is _NO_ROWS:
                continue
            holders = self._operations[rows].astype(np.intp)  # Or each use as an index converts it.
            rarity = math.log1p((self.size - len(holders) + 0.5) / (len(holders) + 0.5))
            np.add.at(scores, holders, self._saturated[rows] * rarity)
            if len(marked := (found := self._marks[rows]).astype(np.bool_).nonzero()[0]):
                marks[holders[marked]] |= found[marked]
        return scores, marks

    def _lists(self, term: int) -> slice:
        """Each source index that has `term` has one list for it."""
        return slice(bisect_left(self._terms, term), bisect_right(self._terms, term))

    def _rows(self, term: int) -> slice | NDArray[np.integer]:
        lists = self._lists(term)
        low, high = lists.start, lists.stop
        if high == low:
            return _NO_ROWS
        if high - low == 1:
            return slice(self._starts[low], self._starts[low] + self._counts[low])
        starts, counts = np.asarray(self._starts[lists]), np.asarray(self._counts[lists])
        ends = np.cumsum(counts)
        rows: NDArray[np.integer] = np.repeat(starts - ends + counts, counts) + np.arange(ends[-1])
        return rows


def _joined(arrays: list[NDArray[T]], kind: type[T]) -> NDArray[T]:
    return np.concatenate(arrays) if arrays else np.empty(0, kind)
