"""Reads a query as people and models write one: with typos, values, courtesies and a product's name."""

import re
from collections.abc import Callable
from itertools import chain

import numpy as np
from msgspec import Struct

from rushlight.catalogue.catalogue import Catalogue, Mask
from rushlight.catalogue.index import analysis
from rushlight.catalogue.index.features import squashed
from rushlight.catalogue.index.intents import Intent, intent_of_query
from rushlight.catalogue.index.spelling import MIN_LETTERS
from rushlight.catalogue.search.exact_match import looks_like_a_name
from rushlight.catalogue.search.synonyms import api_words

_SMALL_TALK = frozenset(
    """i me my mine please help could would want need like what which who how do does did am im some any
    about there their them they he she his her our out up so just also then can know tell give s t m d ll
    ve""".split()
)
_PLAIN_WORD = re.compile(rf"(?<![\w@./-])[A-Za-z][a-z]{{{MIN_LETTERS - 1},24}}(?![\w@/-]|\.\w)")
_VALUE = re.compile(r"^[\d#]+\W*$|^#|@|(?=.{4}).*[\d/]")
_QUALIFIER = re.compile(r" (?:for|of|in|to|on|from|by|with|that|at|as|which|and) ")
_GETTING = re.compile(r"^(?:get|fetch|retrieve|show|read|view) ", re.IGNORECASE)
_MAX_CORRECTIONS = 2  # Each costs a millisecond or two.
_MAX_SOURCE_WORDS = 3
_SAMPLE = 50


class RewrittenQuery(Struct, frozen=True):
    """A query with its typos corrected, in the form that each kind of evidence needs."""

    words: list[str]
    """For keyword scoring, with synonyms."""
    topic: list[str]
    """The words that were typed, less values and sources."""
    sentence: str
    """Without values and product names."""
    meaning: str
    """`sentence` as the sentence model should read it."""
    synonyms: dict[str, list[str]]
    """The words that APIs use for each of its everyday ones."""
    intent: Intent
    sources: dict[str, float]
    """The sources that it names, each with how sure it is that the source was meant."""
    noun: str
    """What it acts on: `labels` in `list crate labels for a shop`. Empty if it has no words."""


def read_query(
    text: str, catalogue: Catalogue, mask: Mask | None, is_word: Callable[[str], bool]
) -> RewrittenQuery:
    """`is_word` knows words that the catalogue may not have, and that are no typos."""
    if looks_like_a_name(text):
        text = analysis.split_name(text)
    text = _corrected(text, catalogue, mask, is_word)
    pieces = [piece for piece in text.split() if not _VALUE.match(piece)] or text.split()
    sources, pieces = _sources_among(pieces, catalogue, mask)
    sentence = " ".join(pieces)
    spoken = analysis.split_name(sentence).split()
    noun = "".join(_content(_QUALIFIER.split(sentence, 1)[0])[-1:])
    words, synonyms, meaning = _content(text), api_words(spoken), sentence
    if catalogue.is_mostly_http:  # Tools are described for models, in everyday words already.
        words += chain.from_iterable(synonyms.values())
        if is_plural(noun) and _GETTING.match(
            sentence
        ):  # `get orders` is nearer to `Get an order` otherwise.
            words, meaning = [*words, "list"], _GETTING.sub("list ", sentence)
    topic, intent = _content(sentence), intent_of_query(spoken)
    if intent is Intent.UNKNOWN and len(pieces) == len(topic) <= 3 and topic and is_plural(topic[-1]):
        intent = Intent.READ  # A bare `open orders` asks for a list.
    return RewrittenQuery(words, topic, sentence, meaning, synonyms, intent, sources, noun)


def is_plural(word: str) -> bool:
    """By its ending alone. `address` and `status` are not, and `details` are those of one thing."""
    return word.endswith("s") and not word.endswith(("ss", "us", "details"))


def _content(text: str) -> list[str]:
    words = analysis.words(text)
    return [word for word in words if word not in _SMALL_TALK] or words


def _corrected(text: str, catalogue: Catalogue, mask: Mask | None, is_word: Callable[[str], bool]) -> str:
    allowance = _MAX_CORRECTIONS

    def uses(word: str) -> int:
        return catalogue.keywords.count(analysis.term(word), mask)

    def correct(match: re.Match[str]) -> str:
        nonlocal allowance
        word = match[0].lower()
        if not allowance or is_word(word) or word in _SMALL_TALK or not analysis.words(word) or uses(word):
            return match[0]
        allowance -= 1
        best = max(catalogue.speller.suggest(word), key=uses, default=word)
        return best if uses(best) else match[0]

    return _PLAIN_WORD.sub(correct, text)


def _sources_among(
    pieces: list[str], catalogue: Catalogue, mask: Mask | None
) -> tuple[dict[str, float], list[str]]:
    """The sources that `pieces` name, and the pieces that say something more than that."""
    bare = [squashed(piece.removesuffix("'s").strip(",?!\"'")) for piece in pieces]
    named: dict[str, float] = {}
    spent: set[int] = set()
    for start in [at for at, word in enumerate(bare) if not word or word in catalogue.source_beginnings]:
        for end in range(start + 1, min(start + _MAX_SOURCE_WORDS, len(bare)) + 1):
            source = catalogue.spoken_sources.get("".join(bare[start:end]))
            if source and (mask is None or mask[catalogue.spans[source]].any()):
                named[source] = _sureness(source, catalogue)
                if named[source] > 0.5 and not _is_its_subject(source, catalogue):
                    spent.update(range(start, end))
    return named, [piece for at, piece in enumerate(pieces) if at not in spent] or pieces


def _sureness(source: str, catalogue: Catalogue) -> float:
    """Near 1 for a product's name, and low for a word such as `email` that other sources use too."""
    span = catalogue.spans[source]
    counts = [catalogue.keywords.count(analysis.term(word)) for word in analysis.words(source)]
    return float(np.clip((span.stop - span.start) / max(min(counts, default=0), 1), 0, 1))


def _is_its_subject(source: str, catalogue: Catalogue) -> bool:
    """Whether its operations are about the thing that it is named for, as those of `orders` would be."""
    operations = catalogue.indexes[source].operations
    sample = operations[:: len(operations) // _SAMPLE + 1]
    stem = source.casefold().removesuffix("s")
    return 4 * sum(stem in operation.summary.casefold() for operation in sample) > len(sample)
