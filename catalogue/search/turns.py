"""Several questions' hits as one list: each question's best, then their second best, and so on."""

from collections.abc import AsyncGenerator, Sequence
from functools import cached_property

from msgspec import Struct

from rushlight.catalogue.index.query import Query
from rushlight.catalogue.operation import Operation
from rushlight.catalogue.search.ranker import Match, Ranker, Ranking
from rushlight.catalogue.view import View

# In the ranker's log odds. A best hit that lacks some of the query's words is more often the wrong one.
_CLOSE = 5.0
_CLOSE_IN_DOUBT = 11.0


class Question:
    """One question of a query, ranked. Its hits are put to the policy only as they are read."""

    def __init__(self, text: str, view: View, ranker: Ranker, expected: int) -> None:
        self.text, self.query = text, Query.parse(text)
        self.mask = view.catalogue.narrow(self.query, view.mask)
        self._view, self._ranker = view, ranker
        self._ranking: Ranking | None = ranker.rank(self.query.text, self.mask) if self.query.text else None
        self._places = iter(self._ranking.best_first(expected) if self._ranking else view.places(self.mask))
        self._hits: list[Operation] = []

    async def hit(self, rank: int) -> Operation | None:
        """Counted from 0. None if there are not so many."""
        if rank >= len(self._hits):
            self._hits += await self._view.take(self._places, rank + 1 - len(self._hits))
        return self._hits[rank] if rank < len(self._hits) else None

    def match(self, hit: Operation) -> Match | None:
        """None for a question without words, which only browses."""
        if not self._ranking:
            return None
        return self._ranker.explain(self._ranking, self._view.catalogue.places[hit.name])

    def is_close(self, hit: Operation) -> bool:
        """Whether `hit` scores near the best hit that the caller may see."""
        if not self._ranking or not (best := self.best_match):
            return False
        places = self._view.catalogue.places
        gap = self._ranking.gap(places[self._hits[0].name], places[hit.name])
        return gap <= (_CLOSE if best.complete else _CLOSE_IN_DOUBT)

    @cached_property
    def best_match(self) -> Match | None:
        """Read it only once `hit(0)` has given a hit."""
        return self.match(self._hits[0])


class Turn(Struct, frozen=True):
    """A hit, and the first question that had it."""

    hit: Operation
    question: Question


async def in_turns(questions: Sequence[Question]) -> AsyncGenerator[Turn, None]:
    """A hit that an earlier turn gave is not repeated, and its question waits for the next round."""
    seen: set[str] = set()
    rank = 0
    while questions:
        unspent = []
        for question in questions:
            if hit := await question.hit(rank):
                unspent.append(question)
                if hit.name not in seen:
                    seen.add(hit.name)
                    yield Turn(hit, question)
        questions, rank = unspent, rank + 1
