"""Search results a page at a time, in chains that end, repeat nothing and skip nothing."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass

from msgspec import Struct

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.index.query import split_questions
from rushlight.catalogue.operation import Operation
from rushlight.catalogue.sealer import Sealer, invalid_cursor
from rushlight.catalogue.search.cursor import Cursor, digest_of, ranker_id
from rushlight.catalogue.search.ranker import Match, Ranker
from rushlight.catalogue.search.turns import Question, Turn, in_turns
from rushlight.catalogue.text import clip
from rushlight.catalogue.view import View

MAX_QUESTIONS = 12  # Models put up to 11 in one search.
MAX_ALSO = 12
_QUOTED_BYTES = 40

_REPHRASE = "search again with the verb and noun that the API would use."
NOTHING_FOUND = "Nothing matches. Try other words, or an empty query to browse."
WEAK_MATCH = f"Weak match. If none fits, {_REPHRASE}"
CHAIN_ENDED = "More tools match. Narrow the query with more words, source:NAME or tag:NAME."


class Page(Struct):
    """`sources` and `tags` count visible operations, and only on the first page of a wordless query."""

    hits: list[Operation]
    questions: int = 1
    best: set[str] = set()
    """The name of each question's best hit. Like `also`, it is only on a first page."""
    also: list[str] = []
    """The names of close runners-up, which the next pages hold."""
    next_cursor: str | None = None
    hint: str | None = None
    sources: dict[str, int] = {}
    tags: dict[str, int] = {}
    ranked: dict[str, list[str]] = {}
    """By the text of each question that has words, the names that its chain has shown so far, in order."""
    matches: dict[str, Match] = {}
    """By name, why each hit is one, if that was asked for and its question has words."""


@dataclass(frozen=True, slots=True)
class Pager:
    """Keeps nothing between pages: a chain lives in its sealed cursor, and ends after `chain_hits`."""

    sealer: Sealer
    ttl_seconds: float = 600
    default_hits: int = 5
    max_hits: int = 20
    chain_hits: int = 100
    query_bytes: int = 256
    """Of each question."""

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
        texts = self._questions(raw_query)
        if limit is not None and limit < 1:
            raise ToolError("invalid_arguments", f"limit must be from 1 to {self.max_hits}.")
        at = Cursor(";".join(texts), self.default_hits, 0, digest_of([]), ranker_id(rankers[0]))
        if cursor:
            given, at = at.query, Cursor.open(cursor, self.sealer, owner)
            if given and given != at.query:
                raise invalid_cursor()
            texts = split_questions(at.query)
        ranker = next((r for r in rankers if ranker_id(r) == at.ranker), rankers[0])
        limit = min(limit or at.limit, self.max_hits)
        end = min(at.served + limit, self.chain_hits)

        questions: list[Question] = []
        for text in texts:
            if questions:
                await asyncio.sleep(0)  # Each is a whole search, and other callers are waiting.
            questions.append(Question(text, view, ranker, end + MAX_ALSO))
        best = {hit.name for question in questions if (hit := await question.hit(0))}
        end = max(end, len(best))
        is_browsing = len(questions) == 1 and not questions[0].query.text
        turns = await _first(questions, end + (1 if cursor or is_browsing else MAX_ALSO))
        hits = [turn.hit for turn in turns]
        if digest_of(hits[: at.served]) != at.digest:
            raise invalid_cursor()

        page = Page(hits[at.served : end], len(questions))
        if len(hits) > end >= self.chain_hits:
            page.hint = CHAIN_ENDED
        elif len(hits) > end:
            following = Cursor(at.query, limit, end, digest_of(hits[:end]), ranker_id(ranker))
            page.next_cursor = following.seal(self.sealer, owner, self.ttl_seconds)
        if explain:
            matches = {turn.hit.name: turn.question.match(turn.hit) for turn in turns[at.served : end]}
            page.matches = {name: match for name, match in matches.items() if match}
        close = [] if cursor or is_browsing else [t for t in turns[end:] if t.question.is_close(t.hit)]
        page.ranked = {
            question.text: [turn.hit.name for turn in (*turns[:end], *close) if turn.question is question]
            for question in questions
            if question.query.text
        }
        if cursor:
            return page
        page.hint = await _poor_fit(questions) or page.hint
        if not is_browsing:
            page.best, page.also = best, [turn.hit.name for turn in close]
        elif not (query := questions[0].query).tags:
            page.sources = {} if query.sources and hits else view.sources
            page.tags = view.tags(questions[0].mask) if query.sources or len(view.sources) == 1 else {}
        return page

    def _questions(self, raw_query: str) -> list[str]:
        rule = (
            f"Ask up to {MAX_QUESTIONS} questions, with ; between them, each within {self.query_bytes} bytes."
        )
        if len(raw_query) > 2 * MAX_QUESTIONS * self.query_bytes:  # Too long to be worth reading.
            raise ToolError("invalid_arguments", f"query is too long. {rule}")
        texts = split_questions(
            raw_query.encode(errors="replace").decode()
        )  # Half a surrogate fits no cursor.
        if len(texts) > MAX_QUESTIONS:
            raise ToolError("invalid_arguments", f"query has {len(texts)} questions. {rule}")
        for number, text in enumerate(texts, 1):
            if len(text.encode()) > self.query_bytes:
                which = f"Question {number} of the query" if len(texts) > 1 else "query"
                raise ToolError(
                    "invalid_arguments", f"{which} is over {self.query_bytes} bytes. Use fewer words."
                )
        return texts


async def _first(questions: Sequence[Question], count: int) -> list[Turn]:
    turns = []
    for question in questions:  # Each will be read this far, which is quicker in one go.
        await question.hit(max(count // len(questions) - 1, 0))
    async with aclosing(in_turns(questions)) as all_turns:
        async for turn in all_turns:
            turns.append(turn)
            if len(turns) == count:
                break
    return turns


async def _poor_fit(questions: Sequence[Question]) -> str | None:
    """The hint for the questions that have no hit, or a weak best one."""
    unmatched, weak = [], []
    for question in questions:
        quoted = f"'{clip(question.text, _QUOTED_BYTES)}'"
        if not await question.hit(0):
            unmatched.append(quoted)
        elif (match := question.best_match) and match.weak:
            weak.append(quoted)
    if len(questions) == 1:
        return NOTHING_FOUND if unmatched else WEAK_MATCH if weak else None
    kinds = (("Nothing matches", unmatched), ("Weak match for", weak))
    faults = "".join(f"{words} {', '.join(some)}. " for words, some in kinds if some)
    return f"{faults}If none fits, {_REPHRASE}" if faults else None
