"""Text cut to the bytes that it takes inside JSON, where a quote costs two and a control character six."""

import re
from bisect import bisect_right
from functools import lru_cache

from rushlight.catalogue.text import clip, first_sentence, json_size, plain

READ_CHARACTERS = 3_000  # Enough to see past links, whatever the whole length.

_SIGNPOST = re.compile(
    r" ?(?:(?:For|To learn) (?:more|further)\b.*\b(?:see|refer to|visit)\b"
    r"|More info(?:rmation)?:|Learn more\b|See .* for (?:more|details))"
)
"""A sentence that only points to a page, which a model cannot open."""
_QUOTED_END = re.compile(r'[.!?]["”)](?= [^a-z])')
_HEADLINE = re.compile(r"\A[^\n]{0,200}(?:\w|(?<![.!?])[)\]`'\"])(?=[ \t]*\r?\n[ \t]*\r?\n)")


def fitting_length(text: str, max_bytes: int) -> int:
    """How many characters from the start of `text` fit."""
    lengths = range(1, min(len(text), max_bytes) + 1)
    return bisect_right(lengths, max_bytes, key=lambda length: json_size(text[:length]) - 2)


def fitted(text: str, max_bytes: int) -> str:
    """Ends in an ellipsis if anything was cut."""
    short = clip(text, max_bytes)
    if json_size(short) - 2 <= max_bytes:
        return short
    return short[: fitting_length(short, max_bytes - 3)] + "…"


def prose(markup: str) -> str:
    """Plain text, in which a first line that stood alone does not run into the next."""
    return plain(_HEADLINE.sub(r"\g<0>.", markup))


def abridged(markup: str, max_bytes: int) -> tuple[str, bool]:
    """The sentences of `markup` that fit, as plain text, and whether that is all it has to say."""
    read = markup[:READ_CHARACTERS]
    kept, room = "", max_bytes
    for sentence in _sentences(read):
        room -= json_size(sentence) - 2
        if room < 0:
            is_enough = len(kept) > min(max_bytes // 3, 20)
            return (kept if is_enough else fitted(kept + sentence, max_bytes)), False
        kept += sentence
    return kept, len(read) == len(markup)


@lru_cache(maxsize=1_024)
def _sentences(markup: str) -> tuple[str, ...]:
    """Cached, as each level of detail reads the same descriptions."""
    text, sentences = prose(markup), list[str]()
    while sentence := first_sentence(text):
        if quoted := _QUOTED_END.search(sentence):
            sentence = sentence[: quoted.end()]
        text = text[len(sentence) :]
        if not (sentences and _SIGNPOST.match(sentence[:300])):
            sentences.append(sentence)
    return tuple(sentences)
