"""Bytes compressed in blocks, so that any slice can be read without the rest."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from rushlight.gateway.system.cache import CachedBytes

BLOCK_BYTES = 65_536  # Schemas shrink about tenfold at this size, and a block inflates in 0.1 ms.
_FASTEST = 1

_inflate = lru_cache(maxsize=128)(zlib.decompress)  # One operation's schemas lie scattered over megabytes.


def compress(data: bytes) -> tuple[bytes, list[int]]:
    """The blocks end to end, and their bounds."""
    starts = range(0, len(data), BLOCK_BYTES)
    blocks = [zlib.compress(data[start : start + BLOCK_BYTES], _FASTEST) for start in starts]
    return b"".join(blocks), list(accumulate(map(len, blocks), initial=0))


class Blocks:
    """Reads back what `compress` gave. Offsets are those of the bytes before compression."""

    def __init__(self, body: CachedBytes, bounds: Sequence[int]) -> None:
        self._body, self._bounds = body, bounds

    def read(self, offset: int, size: int) -> bytes:
        """A slice of what was given to `compress`."""
        first, start = divmod(offset, BLOCK_BYTES)
        last = (offset + size - 1) // BLOCK_BYTES
        return b"".join(map(self._block, range(first, last + 1)))[start : start + size]

    def _block(self, number: int) -> bytes:
        start, end = self._bounds[number : number + 2]
        return _inflate(self._body.read(start, end - start))
