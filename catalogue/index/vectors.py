"""One small vector for each operation, and cosines against a query's."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from rushlight.catalogue.index.analysis import split_name
from rushlight.catalogue.index.keywords import Scores

Vector = NDArray[np.float32]
Rows = NDArray[np.int8]
"""Unit vectors, each times `SCALE`."""

SCALE = 400  # Components of a sentence vector stay below 0.3, and a rare larger one is clipped.
_BATCH = 4_096


class Embedder(Protocol):
    """A sentence model, which the gateway supplies so that the catalogue loads none.

    `embed` gives a unit vector. `is_word` says that a word is known, and so is no typo to correct.
    """

    name: str
    """Changes whenever the vectors would."""

    def embed(self, text: str) -> Vector: ...

    def is_word(self, word: str) -> bool: ...


def passage_vector(passage: str, embed: Callable[[str], Vector]) -> Vector:
    """For one of a source index's passages. The mean of short texts ranks better than one long one."""
    name, *texts = passage.split("\t")
    # Generated names repeat their parents' words; the last of each says the most.
    words = " ".join(reversed(dict.fromkeys(reversed(split_name(name).split()))))
    total = np.sum([embed(f"{words}: {text}") for text in dict.fromkeys(texts)], axis=0)
    vector: Vector = total / (np.linalg.norm(total) or 1)
    return vector


def quantised(vector: Vector) -> Rows:
    """One byte for each component: multiplied by `SCALE`, rounded, and clipped to 127 either way."""
    return np.clip(np.rint(vector * SCALE), -127, 127).astype(np.int8)


class Vectors:
    """`rows` has one for each operation, in catalogue order."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        # In batches, since comparing makes a copy as large as the rows.
        batches = [_signs(rows[at : at + _BATCH]) for at in range(0, len(rows), _BATCH)]
        self._signs = np.ascontiguousarray(np.concatenate(batches).T)

    def cosines(self, query: Vector, places: NDArray[np.intp] | slice) -> Scores:
        # Not a matrix product: BLAS would wake its threads, and round each row by its neighbours.
        # The rows are converted a few at a time, so no large copy pushes the model out of the CPU's cache.
        cosines: Scores = np.einsum("ij,j->i", self.rows[places], query / SCALE)
        return cosines

    def rough_cosines(self, query: Vector) -> Scores:
        """Of every operation, to about 0.06, from the signs alone: a thirtieth of the memory to read."""
        differing = np.zeros(len(self.rows), np.uint16)
        for column, word in zip(self._signs, _signs(query[None])[0], strict=True):
            differing += np.bitwise_count(column ^ word)
        cosines: Scores = np.cos(differing * np.float32(np.pi / len(query)))
        return cosines


class SemanticIndex(Struct, frozen=True):
    """One catalogue's vectors with the model that made them, which must also embed each query."""

    embedder: Embedder
    vectors: Vectors


def _signs(rows: Rows | Vector) -> NDArray[np.uint64]:
    packed = np.packbits(rows > 0, axis=1)
    whole_words = np.zeros((len(packed), -(-packed.shape[1] // 8) * 8), np.uint8)
    whole_words[:, : packed.shape[1]] = packed
    return whole_words.view(np.uint64)
