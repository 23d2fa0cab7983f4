"""Each section's vectors, kept by content, in memory and in the cache."""

import hashlib
from collections.abc import Collection

import numpy as np

from rushlight.catalogue.section import FORMAT, Section
from rushlight.catalogue.vectors import Rows
from rushlight.gateway.cache import Cache, cache_key

_DIGEST_BYTES = 8


def passage_digest(passage: str) -> bytes:
    return hashlib.blake2s(passage.encode(), digest_size=_DIGEST_BYTES).digest()


class Shelf:
    def __init__(self, cache: Cache, model: str) -> None:
        self._cache, self._model = cache, model
        self._held: dict[Section, Rows] = {}

    def find(self, section: Section) -> Rows | None:
        if section not in self._held and (stored := self._read(self._key(section))):
            self._held[section] = stored[1]
        return self._held.get(section)

    def earlier(self, section: Section) -> dict[bytes, Rows]:
        """By `passage_digest`, the rows of the last version of this source, or of a run that was stopped."""
        rows = {
            passage_digest(passage): row
            for before, held in list(self._held.items())
            if before.source == section.source
            for passage, row in zip(before.passages(), held, strict=True)
        }
        pointer = self._cache.read(self._pointer(section))
        if stored := pointer and self._read(pointer[0].decode()):
            digests = (stored[0][at : at + _DIGEST_BYTES] for at in range(0, len(stored[0]), _DIGEST_BYTES))
            rows |= zip(digests, stored[1], strict=True)
        return rows

    def put(self, section: Section, digests: list[bytes], rows: Rows) -> None:
        """With fewer rows than operations, this only saves the next run some work."""
        whole = len(rows) == len(section.operations)
        if whole:
            self._held[section] = rows
        key = self._key(section) if whole else cache_key(self._pointer(section), "partial")
        if self._cache.write(key, b"".join(digests), rows.tobytes()):
            self._cache.write(self._pointer(section), key.encode())

    def hold_only(self, sections: Collection[Section], rows: Rows) -> None:
        """`rows` are those of `sections`, end to end. Views of them take no memory of their own."""
        ends = np.cumsum([len(section.operations) for section in sections])
        self._held = dict(zip(sections, np.split(rows, ends[:-1]), strict=True))

    def _read(self, key: str) -> tuple[bytes, Rows] | None:
        if not (stored := self._cache.read(key)) or not stored[0]:
            return None
        return stored[0], np.frombuffer(stored[1].read(), np.int8).reshape(
            len(stored[0]) // _DIGEST_BYTES, -1
        )

    def _key(self, section: Section) -> str:
        return cache_key(FORMAT, self._model, section.packed_passages)

    def _pointer(self, section: Section) -> str:
        return cache_key(FORMAT, self._model, "latest", section.source)
