"""Each source index's vectors, kept by content, in memory and in the cache."""

import hashlib
from collections.abc import Collection

import numpy as np

from rushlight.catalogue.index.vectors import Rows
from rushlight.catalogue.source_index import FORMAT, SourceIndex
from rushlight.gateway.system.cache import Cache, cache_key

_DIGEST_BYTES = 8


def passage_digest(passage: str) -> bytes:
    """Finds a passage's vector again in a later version of its source, so that it is embedded only once."""
    return hashlib.blake2s(passage.encode(), digest_size=_DIGEST_BYTES).digest()


class VectorCache:
    """`model` is the digest of the model's files. It is part of every key, so models never share vectors."""

    def __init__(self, cache: Cache, model: str) -> None:
        self._cache, self._model = cache, model
        self._held: dict[SourceIndex, Rows] = {}

    def find(self, index: SourceIndex) -> Rows | None:
        if index not in self._held and (stored := self._read(self._key(index))):
            self._held[index] = stored[1]
        return self._held.get(index)

    def earlier(self, index: SourceIndex) -> dict[bytes, Rows]:
        """By `passage_digest`, the rows of the last version of this source, or of a run that was stopped."""
        rows = {
            passage_digest(passage): row
            for before, held in list(self._held.items())
            if before.source == index.source
            for passage, row in zip(before.passages(), held, strict=True)
        }
        pointer = self._cache.read(self._pointer(index))
        if stored := pointer and self._read(pointer[0].decode()):
            digests = (stored[0][at : at + _DIGEST_BYTES] for at in range(0, len(stored[0]), _DIGEST_BYTES))
            rows |= zip(digests, stored[1], strict=True)
        return rows

    def put(self, index: SourceIndex, digests: list[bytes], rows: Rows) -> None:
        """With fewer rows than operations, this only saves the next run some work."""
        whole = len(rows) == len(index.operations)
        if whole:
            self._held[index] = rows
        key = self._key(index) if whole else cache_key(self._pointer(index), "partial")
        if self._cache.write(key, b"".join(digests), rows.tobytes()):
            self._cache.write(self._pointer(index), key.encode())

    def joined(self, indexes: Collection[SourceIndex]) -> Rows | None:
        """Their rows end to end, or None if any are missing. From then on, only views of these are held."""
        whole, views, start = None, {}, 0
        for index in indexes:
            if (rows := self.find(index)) is None:
                return None
            if whole is None:
                whole = np.empty((sum(len(each.operations) for each in indexes), rows.shape[1]), np.int8)
            view = whole[start : (start := start + len(rows))]
            view[:] = rows
            self._held[index] = views[index] = view  # At once, so that the rows are never all held twice.
        self._held = views
        return whole

    def _read(self, key: str) -> tuple[bytes, Rows] | None:
        if not (stored := self._cache.read(key)) or not stored[0]:
            return None
        return stored[0], np.frombuffer(stored[1].read(), np.int8).reshape(
            len(stored[0]) // _DIGEST_BYTES, -1
        )

    def _key(self, index: SourceIndex) -> str:
        return cache_key(FORMAT, self._model, index.packed_passages)

    def _pointer(self, index: SourceIndex) -> str:
        return cache_key(FORMAT, self._model, "latest", index.source)
