"""Large bodies in and out: charged to the byte budget, and given up when the client stalls."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager

from starlette.types import Scope

from rushlight.gateway.system.byte_budget import Holder

CLOSE = {"Connection": "close"}
"""Headers for the answer to a client that has stalled."""

_STEP_BYTES = 64 * 1024  # Less is no progress, or a byte now and then would hold memory for ever.
_STALL_SECONDS = 30.0  # A slow line still moves a step in this time.
_CROWDED_STALL_SECONDS = 2.0  # While others wait for the room that this client holds.


class Stalled(Exception):
    """The client sends or reads too slowly."""


class Pace:
    """Times the waits for one client. Waiting for room or for the store is not held against it."""

    def __init__(self, holder: Holder) -> None:
        self._holder = holder
        self._waited, self._moved = 0.0, 0

    def moved(self, size: int) -> None:
        self._moved += size
        if self._moved >= _STEP_BYTES:
            self._waited, self._moved = 0.0, 0

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """Raises `Stalled`."""
        loop, timer = asyncio.get_running_loop(), asyncio.timeout(None)
        since = loop.time() - self._waited

        checking: asyncio.TimerHandle

        def check() -> None:
            nonlocal checking
            patience = _CROWDED_STALL_SECONDS if self._holder.keeps_others_waiting else _STALL_SECONDS
            if loop.time() - since >= patience:
                timer.reschedule(0)
            else:
                checking = loop.call_later(_CROWDED_STALL_SECONDS / 4, check)

        checking = loop.call_later(max(0, _CROWDED_STALL_SECONDS - self._waited), check)
        try:
            async with timer:
                yield
        except TimeoutError:
            if timer.expired():
                raise Stalled from None
            raise
        finally:
            checking.cancel()
            self._waited = loop.time() - since


def declared_size(scope: Scope) -> int:
    """A request's `Content-Length`, or 0 if it has none."""
    for name, value in scope["headers"]:
        if name == b"content-length" and value.isdigit():
            return int(value[:20])
    return 0


async def read_body(stream: AsyncIterable[bytes], holder: Holder, max_bytes: int) -> bytes | None:
    """The whole body, or None if it is over `max_bytes`. Raises `Stalled`."""
    chunks, pace, body = aiter(stream), Pace(holder), bytearray()
    while True:
        async with pace.waiting():
            chunk = await anext(chunks, None)
        if chunk is None:
            return bytes(body)
        if len(body) + len(chunk) > max_bytes:
            return None
        pace.moved(len(chunk))
        await holder.charge(len(chunk), len(body) + len(chunk))
        body += chunk
