"""Whether one operation does what a query asks. Nothing here depends on any other, which may be hidden."""

from collections.abc import Callable

from msgspec import Struct

from rushlight.catalogue.index import analysis
from rushlight.catalogue.index.intents import Intent, is_plain_verb
from rushlight.catalogue.operation import Operation
from rushlight.catalogue.search.query_rewrite import RewrittenQuery

_USUAL_COSINE = 0.45  # Stands in where there is no model.
_MAX_FILLER = 4


class Coverage(Struct, frozen=True):
    """The signs of a poor fit."""

    gap: float
    """If the action or a word is missing, that one word's share of the query. Else 0."""
    off_topic: float
    """The share of the query's words that are not in the operation's name, summary or path."""
    filler: int
    """Words such as `the` and `my`. They mark everyday phrasing, which even the right hit matches loosely."""
    reads: bool
    """A read often answers more than it says."""

    def is_weak(self, cosine: float | None) -> bool:
        """The sum is the log odds that no operation fits, as fitted on labelled queries."""
        meaning = _USUAL_COSINE if cosine is None else cosine
        doubt = 8.3 * self.gap + 1.6 * self.off_topic - 0.7 * self.filler - 1.0 * self.reads
        return doubt - 4.0 * meaning > 0.3


def coverage(
    query: RewrittenQuery, operation: Operation, holds: Callable[[int], bool], *, acts_otherwise: bool
) -> Coverage:
    """`holds` says whether any of the operation's fields has a term."""
    title = set(map(analysis.term, analysis.words(f"{operation.name} {operation.summary} {operation.path}")))

    def found(word: str, within: Callable[[int], bool]) -> bool:
        return any(within(analysis.term(form)) for form in (word, *query.synonyms.get(word, ())))

    topic, pieces = query.topic or [""], query.sentence.split()
    asked = [word for word in topic if not is_plain_verb(word)] or topic
    # A capital, a quote or a sign marks a value, which no operation is expected to mention.
    plain = analysis.words(
        " ".join(pieces[:1] + [p for p in pieces if p.islower() and p.strip(",.?!").isalpha()])
    )
    lacks_action = acts_otherwise and not found(topic[0], title.__contains__)
    lacks_word = any(word in plain and not found(word, holds) for word in asked)
    return Coverage(
        (lacks_action or lacks_word) / len(topic),
        sum(not found(word, title.__contains__) for word in asked) / len(asked),
        min(max(len(pieces) - len(topic), 0), _MAX_FILLER),
        query.intent is Intent.READ,
    )
