"""Undoes a body's `Content-Encoding`. aiohttp's own decoder takes half a gzip stream for a whole one."""

import zlib
from collections.abc import Iterator

from rushlight.gateway.outbound.messages import CutOff

ACCEPT_ENCODING = "gzip, deflate"

_PIECE_BYTES = 1 << 20


class Inflater:
    """Fed a gzip or deflate body as it arrives. Raises `CutOff` if that is damaged."""

    def __init__(self, encoding: str) -> None:
        self._is_gzip = encoding != "deflate"
        self._stream: zlib._Decompress | None = None

    @classmethod
    def of(cls, header: str) -> "Inflater | None":
        """None for a body that is not compressed. Servers put all sorts in this header, such as `UTF-8`."""
        encoding = header.strip().lower()
        if encoding in ("br", "zstd"):
            raise CutOff(f"its answer is compressed with {encoding}, which the gateway cannot read")
        return cls(encoding) if encoding in ("gzip", "x-gzip", "deflate") else None

    def feed(self, data: bytes) -> Iterator[bytes]:
        """In bounded pieces, since a few bytes can stand for very many."""
        piece = b""
        while data or (len(piece) == _PIECE_BYTES and self._stream and not self._stream.eof):
            if self._stream is None or self._stream.eof:  # A body may be several streams in a row.
                # Some servers send deflate without the zlib header that the standard asks for.
                bits = 31 if self._is_gzip else 15 if data[0] & 0xF == 8 else -15
                self._stream = zlib.decompressobj(bits)
            try:
                piece = self._stream.decompress(data, _PIECE_BYTES)
            except zlib.error:
                raise CutOff("its compressed answer was damaged") from None
            data = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            yield piece

    def finish(self) -> None:
        """Raises `CutOff` unless the stream has reached its end."""
        if self._stream and not self._stream.eof:
            raise CutOff("its compressed answer was cut short")
