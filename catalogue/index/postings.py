"""One source's inverted index, with each field's weight already summed in (BM25F)."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from rushlight.catalogue.index import analysis

Field = tuple[str, float, int]
"""A text, its weight, and the bits with which to mark its words."""


class Postings(Struct, frozen=True):
    """`operations`, `frequencies` and `marks` have a row for each term in each operation, sorted by term."""

    terms: NDArray[np.int64]
    """Distinct and sorted."""
    counts: NDArray[np.int32]
    """For each term, how many of the following rows are its own."""
    operations: NDArray[np.int32]
    frequencies: NDArray[np.float32]
    marks: NDArray[np.uint8]
    """The bits of every field that holds the term."""
    lengths: NDArray[np.float32]
    """For each operation, the sum of its frequencies."""


class _Vocabulary(dict[str, tuple[int, ...]]):
    """Numbers the words of each chunk, on first sight."""

    def __init__(self) -> None:
        self.words: dict[str, int] = {}

    def __missing__(self, chunk: str) -> tuple[int, ...]:
        numbers = self[chunk] = tuple(
            self.words.setdefault(word, len(self.words)) for word in analysis.chunk_words(chunk)
        )
        return numbers


def build_postings(documents: Iterable[Iterable[Field]]) -> tuple[Postings, list[str]]:
    """The postings of `documents`, and every word in them."""
    vocabulary = _Vocabulary()
    analysed: dict[str, bytes] = {}  # Documents repeat the same parameter texts thousands of times.
    fields: list[bytes] = []
    weights: list[float] = []
    marks: list[int] = []
    owners: list[int] = []
    size = 0
    for size, document in enumerate(documents, 1):
        for text, weight, mark in document:
            if (numbers := analysed.get(text)) is None:
                found = chain.from_iterable(map(vocabulary.__getitem__, analysis.chunks(text)))
                numbers = analysed[text] = np.fromiter(found, np.int32).tobytes()
            fields.append(numbers)
            weights.append(weight)
            marks.append(mark)
            owners.append(size - 1)

    terms, term_of_word = np.unique(
        np.fromiter(map(analysis.term, vocabulary.words), np.int64), return_inverse=True
    )
    field_sizes = np.fromiter(map(len, fields), np.int64) // 4
    token_owners = np.repeat(np.array(owners, np.int64), field_sizes)
    token_weights = np.repeat(np.array(weights), field_sizes)
    token_terms = term_of_word[np.frombuffer(b"".join(fields), np.int32)]
    pairs, pair_of_token = np.unique(token_terms << 32 | token_owners, return_inverse=True)
    pair_marks = np.zeros(len(pairs), np.uint8)
    token_marks = np.repeat(np.array(marks, np.uint8), field_sizes)
    marked = np.flatnonzero(token_marks)
    np.bitwise_or.at(pair_marks, pair_of_token[marked], token_marks[marked])
    postings = Postings(
        terms=terms,
        counts=np.bincount(pairs >> 32, minlength=len(terms)).astype(np.int32),
        operations=(pairs & 0xFFFFFFFF).astype(np.int32),
        frequencies=np.bincount(pair_of_token, token_weights).astype(np.float32),
        marks=pair_marks,
        lengths=np.bincount(token_owners, token_weights, minlength=size).astype(np.float32),
    )
    return postings, list(vocabulary.words)
