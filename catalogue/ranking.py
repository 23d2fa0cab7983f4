"""Putting a catalogue's operations in order for a query."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rushlight.catalogue import analysis
from rushlight.catalogue.keywords import Scores
from rushlight.catalogue.registry import Catalogue, Mask

KEYWORDS = "keywords"


@dataclass(frozen=True, slots=True)
class Ranking:
    scores: Scores
    """Minus infinity for an operation that is no hit."""

    def best_first(self, expected: int) -> Iterator[int]:
        """Places in the catalogue, ties in catalogue order. Sorts little more than is read."""
        remaining = np.flatnonzero(self.scores > -np.inf)
        while len(remaining):
            scores = self.scores[remaining]
            floor = np.partition(scores, -expected)[-expected] if len(scores) > expected else -np.inf
            best = remaining[scores >= floor]
            yield from best[np.argsort(-self.scores[best], kind="stable")].tolist()
            remaining = remaining[scores < floor]
            expected *= 16


class Ranker:
    name = KEYWORDS

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def rank(self, text: str, mask: Mask | None) -> Ranking:
        scores = self._catalogue.keywords.scores(map(analysis.term, analysis.words(text)))
        if (place := self._catalogue.places.get(text)) is not None:
            scores[place] = np.inf
        scores[(scores <= 0) if mask is None else (scores <= 0) | ~mask] = -np.inf
        return Ranking(scores)
