"""What the shared store is given in place of names and values."""

import hmac
from collections.abc import Sequence

from rushlight.catalogue.sealer import Sealer

CHUNK_BYTES = 32 * 1024  # A page of the default size lies in one or two.
_SEALED_BYTES = CHUNK_BYTES + 28  # With AES-GCM's nonce and tag.


class Cipher:
    """Each chunk is bound to its key, its place and the value's length, so none can be moved or cut off."""

    def __init__(self, keys: Sequence[bytes]) -> None:
        self.keys = keys
        self._sealer = Sealer(keys)

    def aliases(self, name: str) -> list[str]:
        """One for each key. A plain hash of a caller's name could be guessed."""
        message = b"rushlight alias 1:" + name.encode(errors="surrogatepass")
        return list(dict.fromkeys(hmac.digest(key, message, "sha256")[:16].hex() for key in self.keys))

    def encrypt(self, key: str, data: bytes) -> bytes:
        offsets = range(0, len(data) or 1, CHUNK_BYTES)
        return b"".join(
            self._sealer.encrypt(data[at : at + CHUNK_BYTES], _context(key, len(data), at)) for at in offsets
        )

    def decrypt(self, key: str, sealed: bytes, window: "Window") -> bytes | None:
        chunks: list[bytes] = []
        for at in window.offsets:
            place = len(chunks) * _SEALED_BYTES
            chunk = self._sealer.decrypt(
                sealed[place : place + _SEALED_BYTES], _context(key, window.length, at)
            )
            if chunk is None:
                return None
            chunks.append(chunk)
        # Trimmed first: joining releases the interpreter's lock, and slicing the whole would not.
        chunks[-1] = chunks[-1][: window.wanted.stop - (len(chunks) - 1) * CHUNK_BYTES]
        chunks[0] = chunks[0][window.wanted.start :]
        return b"".join(chunks)


class Window:
    """The chunks that hold `value[start:end]`, of a value that takes `stored_bytes`."""

    def __init__(self, stored_bytes: int, start: int, end: int | None) -> None:
        chunks = -(-stored_bytes // _SEALED_BYTES)
        self.length = stored_bytes - chunks * (_SEALED_BYTES - CHUNK_BYTES)
        start, end, _ = slice(start, end).indices(max(self.length, 0))
        first = min(start // CHUNK_BYTES, chunks - 1)
        last = max(first, (end - 1) // CHUNK_BYTES)
        self.offsets = range(first * CHUNK_BYTES, (last + 1) * CHUNK_BYTES, CHUNK_BYTES)
        self.stored = range(first * _SEALED_BYTES, (last + 1) * _SEALED_BYTES)
        self.wanted = slice(start - self.offsets[0], max(start, end) - self.offsets[0])


def _context(key: str, length: int, offset: int) -> str:
    return f"stored:{length}:{offset}:{key}"
