"""Search results a page at a time, in chains that end, repeat nothing and skip nothing."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.index.query import Query
from rushlight.catalogue.operation import Operation
from rushlight.catalogue.sealer import Sealer, invalid_cursor
from rushlight.catalogue.search.ranker import Match, Ranker
from rushlight.catalogue.view import View

_PURPOSE = "search"

NOTHING_FOUND = "Nothing matches. Try other words, or an empty query to browse."
WEAK_MATCH = "Weak match. If none fits, search again with the verb and noun that the API would use."
CHAIN_ENDED = "More tools match. Narrow the query with more words, source:NAME or tag:NAME."


@dataclass(slots=True)
class Page:
    """`sources` and `tags` count visible operations, and only on the first page of a wordless query."""

    hits: list[Operation]
    next_cursor: str | None = None
    hint: str | None = None
    sources: dict[str, int] = field(default_factory=dict)
    tags: dict[str, int] = field(default_factory=dict)
    matches: list[Match] = field(default_factory=list)
    """Why each hit is one, if that was asked for and the query has words."""


@dataclass(frozen=True, slots=True)
class Pager:
    """Keeps nothing between pages: a chain lives in its sealed cursor, and ends after `chain_hits`."""

    sealer: Sealer
    ttl_seconds: float = 600
    default_hits: int = 5
    max_hits: int = 20
    chain_hits: int = 100
    query_bytes: int = 256

    async def page(
        self,
        view: View,
        rankers: Sequence[Ranker],
        owner: str,
        raw_query: str = "",
        limit: int | None = None,
        cursor: str | None = None,
        explain: bool = False,
    ) -> Page:
        """A new chain takes the first of `rankers`; one under way keeps the ranker that it began with."""
        self._check(raw_query, limit)
        raw_query = raw_query.encode(errors="replace").decode()  # Half a surrogate pair fits no cursor.
        served, digest, ranker = 0, _digest([]), rankers[0]
        if cursor:
            began_with, size, served, digest, ranker_id = self.sealer.open(cursor, _PURPOSE, owner)
            if raw_query.strip() and raw_query.split() != began_with.split():
                raise invalid_cursor()
            raw_query, limit = began_with, limit or size
            ranker = next((r for r in rankers if _ranker_id(r) == ranker_id), ranker)
        limit = min(limit or self.default_hits, self.max_hits)
        end = min(served + limit, self.chain_hits)

        query = Query.parse(raw_query)
        mask = view.catalogue.narrow(query, view.mask)
        ranking = ranker.rank(query.text, mask) if query.text else None
        hits = await view.take(ranking.best_first(end + 1) if ranking else view.places(mask), end + 1)
        # The cursor holds no hits, so they are ranked and put to the policy afresh on every page.
        if _digest(hits[:served]) != digest:
            raise invalid_cursor()

        page = Page(hits[served:end])
        if not hits:
            page.hint = NOTHING_FOUND
        elif len(hits) > end == self.chain_hits:
            page.hint = CHAIN_ENDED
        elif len(hits) > end:
            state = (raw_query, limit, end, _digest(hits[:end]), _ranker_id(ranker))
            page.next_cursor = self.sealer.seal(state, _PURPOSE, owner, self.ttl_seconds)
        if (
            ranking
            and hits
            and not cursor
            and ranker.explain(ranking, view.catalogue.places[hits[0].name]).weak
        ):
            page.hint = WEAK_MATCH
        if ranking and explain:
            page.matches = [ranker.explain(ranking, view.catalogue.places[hit.name]) for hit in page.hits]
        if not cursor and not query.text and not query.tags:
            page.sources = {} if query.sources and hits else view.sources
            page.tags = view.tags(mask) if query.sources or len(view.sources) == 1 else {}
        return page

    def _check(self, raw_query: str, limit: int | None) -> None:
        if len(raw_query[: self.query_bytes + 1].encode(errors="replace")) > self.query_bytes:
            raise ToolError("invalid_arguments", f"query is over {self.query_bytes} bytes. Use fewer words.")
        if limit is not None and limit < 1:
            raise ToolError("invalid_arguments", f"limit must be from 1 to {self.max_hits}.")


def _digest(hits: list[Operation]) -> bytes:
    return hashlib.blake2s(" ".join(hit.name for hit in hits).encode(), digest_size=5).digest()


def _ranker_id(ranker: Ranker) -> int:
    return hashlib.blake2s(ranker.name.encode(), digest_size=1).digest()[0]
