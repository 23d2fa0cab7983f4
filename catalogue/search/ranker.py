"""Putting a catalogue's operations in order for a query.

A score is a sum of evidence, in units of log odds. The weights were fitted on labelled queries.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from rushlight.catalogue.catalogue import Catalogue, Mask
from rushlight.catalogue.index import analysis
from rushlight.catalogue.index.features import FEATURES, Features, name_key, phrase_key, wording_key
from rushlight.catalogue.index.intents import Intent
from rushlight.catalogue.index.keywords import Marks, Scores
from rushlight.catalogue.index.vectors import SemanticIndex, Vector
from rushlight.catalogue.search.coverage import coverage
from rushlight.catalogue.search.exact_match import looks_like_a_name, named_outright, nearly_named
from rushlight.catalogue.search.query_rewrite import RewrittenQuery, is_plural, read_query

KEYWORDS, HYBRID = "keywords", "hybrid"

_COSINE = 20.0
_KEYWORDS_BESIDE_COSINE = 0.38
_KEYWORDS_ALONE = 0.8
_NAMED_SOURCE = 15.0
_OWN_NAME = 4.0
_OWN_HEADLINE = 15.0
_ALIAS = 100.0
_OUTRIGHT = 1_000.0
_UNMENTIONED_RESOURCE = -1.6
_NUMBER = 2.0  # For reading one thing by its id: gained by a singular, and lost by a plural.
_EXACT_COSINES = 1_024  # The best by rough cosine get exact ones.
_NEAR_NAMES = 40

# By the query's intent, then the operation's: unknown, read, create, change, delete, other write.
_AGREEMENT = np.array(
    [
        [0, -0.9, 0.4, 0.4, 0, 0.4],
        [0, 1.4, -2.8, -2.8, -2.8, -1.8],
        [0, -3.2, 1.4, 0, -1.4, 0],
        [0, -3.2, 0, 1.4, -1.4, 0],
        [0, -3.2, -1.4, -1.4, 1.4, 0],
    ],
    np.float32,
)


class Ranking(Struct, frozen=True):
    """One score for every place in the catalogue, unsorted. `vector` is None without embeddings."""

    scores: Scores
    """Minus infinity for an operation that is no hit."""
    rewritten: RewrittenQuery
    vector: Vector | None = None
    spelled: Mask | None = None
    """The operations whose names the query spells in words."""

    def gap(self, best: int, other: int) -> float:
        """How far `other` is behind. A name that fits by chance is no reason to doubt the runners-up."""
        lift = _OWN_NAME if self.spelled is not None and self.spelled[best] else 0
        return float(self.scores[best] - lift - self.scores[other])

    def best_first(self, expected: int) -> Iterator[int]:
        """Places in the catalogue, ties in catalogue order. Sorts little more than is read."""
        read = 0
        while len(best := _best(self.scores, expected)) > read:
            yield from best[(-self.scores[best]).argsort(kind="stable")][read:].tolist()
            read, expected = len(best), 16 * max(expected, len(best))


class Match(Struct, frozen=True):
    """Why an operation is a hit."""

    outright: bool
    """The query is its name, its route or one of its aliases."""
    words: list[str]
    complete: bool
    """It has every word of the query."""
    cosine: float | None
    weak: bool


class Ranker:
    """By keywords alone, or with `semantic` by keywords and sentence vectors together."""

    def __init__(self, catalogue: Catalogue, semantic: SemanticIndex | None = None) -> None:
        self._catalogue, self._semantic = catalogue, semantic
        self.kind = HYBRID if semantic else KEYWORDS
        self.name = semantic.embedder.name if semantic else KEYWORDS

    @cached_property
    def _features(self) -> dict[str, Features]:
        """Each field by itself, since a pass over one field of the records reads them all."""
        return {name: self._catalogue.features[name].copy() for name in FEATURES.names or ()}

    def rank(self, text: str, mask: Mask | None) -> Ranking:
        catalogue, semantic = self._catalogue, self._semantic
        rewritten = read_query(text, catalogue, mask, semantic.embedder.is_word if semantic else _never)
        keywords, marks = catalogue.keywords.match(map(analysis.term, rewritten.words))
        scores = self._expectations(rewritten, marks)
        features = self._features
        scores[features["headline"] == wording_key(text)] += _OWN_HEADLINE
        spelled = (features["name"] == name_key(text)) | (features["action"] == name_key(rewritten.sentence))
        scores[spelled] += _OWN_NAME
        scores += keywords * np.float32(_KEYWORDS_BESIDE_COSINE if semantic else _KEYWORDS_ALONE)
        if not semantic:
            scores[keywords <= 0] = -np.inf
        if mask is not None:
            np.copyto(scores, -np.inf, where=~mask)
        vector = _add_cosines(scores, semantic, rewritten.meaning) if semantic else None
        ranking = Ranking(scores, rewritten, vector, spelled)

        named = {p: n for p, n in named_outright(text, catalogue).items() if mask is None or mask[p]}
        if looks_like_a_name(text):  # Even beside an exact name, since a hook may yet hide that one.
            candidates = list(islice(ranking.best_first(_NEAR_NAMES), _NEAR_NAMES))
            named = nearly_named(text, candidates, catalogue) | named
        for place, closeness in named.items():
            scores[place] = max(scores[place], 0) + _OUTRIGHT * closeness
        return ranking

    def explain(self, ranking: Ranking, place: int) -> Match:
        """Says nothing that depends on any other operation, since those may be hidden."""
        query, holds = ranking.rewritten, partial(self._catalogue.keywords.holds, place=place)
        words = [word for word in dict.fromkeys(query.topic) if holds(analysis.term(word))]
        outright = bool(ranking.scores[place] > _ALIAS)
        complete = outright or 0 < len(words) == len(set(query.topic))
        cosine = None
        if self._semantic and ranking.vector is not None:
            cosine = float(self._semantic.vectors.cosines(ranking.vector, slice(place, place + 1))[0])
        intent, operation = self._features["intent"][place], self._catalogue.operations[place]
        acts_otherwise = query.intent is not Intent.UNKNOWN and bool(_AGREEMENT[query.intent, intent] < 0)
        covered = coverage(query, operation, holds, acts_otherwise=acts_otherwise)
        return Match(outright, words, complete, cosine, not outright and covered.is_weak(cosine))

    def _expectations(self, rewritten: RewrittenQuery, marks: Marks) -> Scores:
        """All the evidence but keywords and embeddings."""
        catalogue = self._catalogue
        features = self._features
        scores: Scores = features["prior"] + _AGREEMENT[rewritten.intent].take(features["intent"])
        unmentioned = features["resources"] - np.bitwise_count(marks)
        scores += unmentioned * np.float32(_UNMENTIONED_RESOURCE)
        if rewritten.noun and rewritten.intent is Intent.READ:
            scores += features["single"] * np.float32(-_NUMBER if is_plural(rewritten.noun) else _NUMBER)
        if rewritten.topic:
            scores[catalogue.aliased.get(phrase_key(analysis.words(rewritten.sentence)), [])] += _ALIAS
        for source, sureness in rewritten.sources.items():
            scores[catalogue.spans[source]] += _NAMED_SOURCE * sureness
        return scores


def _add_cosines(scores: Scores, semantic: SemanticIndex, sentence: str) -> Vector:
    vectors, query = semantic.vectors, semantic.embedder.embed(sentence)
    if len(scores) <= _EXACT_COSINES:
        scores += _COSINE * vectors.cosines(query, slice(None))
        return query
    rough = scores + _COSINE * vectors.rough_cosines(query)
    best = _best(rough, _EXACT_COSINES)[: 2 * _EXACT_COSINES]
    exact = scores[best] + _COSINE * vectors.cosines(query, best)
    # The rest would otherwise win by the error in their estimates.
    np.subtract(rough, np.float32(_COSINE / 4), out=scores)
    scores[best] = exact
    return query


def _best(scores: Scores, count: int) -> NDArray[np.intp]:
    """The places of the `count` best hits and of any that tie with them, in catalogue order."""
    hits = scores > -np.inf
    # Partitioning is slow among many equal values.
    finite = scores.copy() if np.count_nonzero(hits) == len(hits) else scores[hits]
    if len(finite) > count:
        finite.partition(-count)
        hits = scores >= finite[-count]
    return hits.nonzero()[0]


def _never(word: str) -> bool:
    return False
