"""Keeps many HTTP connections busy. Requests are built beforehand, so that the callers cost little."""

import asyncio
import itertools
import time
from collections.abc import Sequence
from contextlib import closing

import httptools
import uvloop

from benchmarks.rpc import Failure

RoundTrip = tuple[bytes, bytes]
"""A whole HTTP request, and what its reply must hold."""


class _Reply:
    body = b""
    whole = False

    def on_body(self, part: bytes) -> None:
        self.body += part

    def on_message_complete(self) -> None:
        self.whole = True


def drive(port: int, exchanges: Sequence[RoundTrip], connections: int, seconds: float) -> int:
    """How many calls were answered. Each connection makes at least one, and waits for its last."""
    planned, deadline = itertools.cycle(exchanges), time.monotonic() + seconds

    async def caller() -> int:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            return await call_until_the_deadline(reader, writer)

    async def call_until_the_deadline(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> int:
        answered = 0
        while not answered or time.monotonic() < deadline:
            request, expected = next(planned)
            writer.write(request)
            parser = httptools.HttpResponseParser(reply := _Reply())
            while not reply.whole and (data := await reader.read(65536)):
                parser.feed_data(data)
            if (
                parser.get_status_code() != 200
                or expected not in reply.body
                or b'"isError":true' in reply.body
            ):
                raise Failure(f"Expected a result with {expected!r}, and got {reply.body[:500]!r}")
            answered += 1
        return answered

    async def callers() -> int:
        return sum(await asyncio.gather(*(caller() for _ in range(connections))))

    return uvloop.run(callers())
