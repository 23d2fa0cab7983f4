"""Standard input and output as lines, taken away from everything else in the process."""

import asyncio
import os
import stat
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache

_CHUNK_BYTES = 1 << 18
_FLUSH_SECONDS = 2


@cache
def claim_stdio() -> tuple[int, int]:
    """Private copies of descriptors 0 and 1. From now on a `print`, or a child's output, goes to stderr."""
    incoming, outgoing = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout.flush()
    return incoming, outgoing


class Pipes(asyncio.Protocol):
    """`on_line` gets each line, or None for one over the limit."""

    def __init__(self, on_line: Callable[[bytes | None], None], max_line_bytes: int) -> None:
        self.ended = asyncio.Event()
        self._on_line, self._max_line_bytes = on_line, max_line_bytes
        self._pending: bytearray | None = bytearray()  # None while the rest of a long line is dropped.
        self._incoming, self._outgoing = claim_stdio()
        self._writer: asyncio.WriteTransport | None = None
        self._output = _Output(self.ended)

    async def open(self) -> None:
        """Pipes and sockets are watched by the loop. Files, terminals and Windows need a thread."""
        loop = asyncio.get_running_loop()
        if _is_pipe(self._outgoing):
            self._writer, _ = await loop.connect_write_pipe(
                lambda: self._output, os.fdopen(self._outgoing, "wb", 0)
            )
        if _is_pipe(self._incoming):
            await loop.connect_read_pipe(lambda: self, os.fdopen(self._incoming, "rb", 0))
        else:
            threading.Thread(target=self._read_blocking, args=(loop,), daemon=True).start()

    def write(self, line: bytes) -> None:
        if self._writer is None:
            with open(self._outgoing, "wb", closefd=False) as output:
                output.write(line + b"\n")
        elif not self._writer.is_closing():
            self._writer.write(line + b"\n")

    async def drain(self) -> None:
        await self._output.writable.wait()

    async def close(self) -> None:
        if self._writer:
            self._writer.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._output.closed.wait(), _FLUSH_SECONDS)

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            line: bytes | None = end
            if self._pending is None or self._pending or len(end) > self._max_line_bytes:
                self._extend(end)
                line, self._pending = None if self._pending is None else bytes(self._pending), bytearray()
            if line is None or line.strip():
                self._on_line(line)
        if rest:
            self._extend(rest)

    def connection_lost(self, exc: Exception | None) -> None:
        self.data_received(b"\n")
        self.ended.set()

    def _extend(self, part: bytes) -> None:
        if self._pending is not None:
            self._pending += part
            if len(self._pending) > self._max_line_bytes:
                self._pending = None

    def _read_blocking(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # The loop may close first.
            with suppress(OSError):
                while chunk := os.read(self._incoming, _CHUNK_BYTES):
                    loop.call_soon_threadsafe(self.data_received, chunk)
            loop.call_soon_threadsafe(self.connection_lost, None)


class _Output(asyncio.Protocol):
    def __init__(self, ended: asyncio.Event) -> None:
        self._ended = ended
        self.closed = asyncio.Event()
        self.writable = asyncio.Event()
        self.writable.set()

    def pause_writing(self) -> None:
        self.writable.clear()

    def resume_writing(self) -> None:
        self.writable.set()

    def connection_lost(self, exc: Exception | None) -> None:
        for event in (self.writable, self.closed, self._ended):
            event.set()


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))
