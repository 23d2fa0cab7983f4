"""Starts an upstream when it is needed, again when it has gone, and once for each caller if so configured."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.imports import imported
from rushlight.gateway.sources.backoff import retry_seconds
from rushlight.gateway.sources.mcp.connection import Connection
from rushlight.gateway.sources.mcp.link import Broken, Link, Refused
from rushlight.gateway.sources.mcp.settings import McpSettings
from rushlight.gateway.sources.mcp.stdio import StdioLink

logger = logging.getLogger("rushlight")


@dataclass(slots=True)
class _Seat:
    connection: Connection | None = None
    starting: asyncio.Task[Connection | Broken] | None = None
    failure: Broken | None = None
    failures: int = 0
    retry_at: float = 0
    timer: asyncio.TimerHandle | None = None


class Supervisor:
    """`changed` is called whenever the list of tools may be other than it was."""

    def __init__(self, name: str, settings: McpSettings, limits: Limits, changed: Callable[[], None]) -> None:
        self._name, self._settings, self._limits, self._changed = name, settings, limits, changed
        self._seats: dict[str | None, _Seat] = {}
        self._connections: set[Connection] = set()
        self._probe = True
        self._is_closed = False

    async def connection(
        self, owner: str | None, headers: Mapping[str, str], *, for_call: bool
    ) -> Connection:
        """`owner`'s own, or with None the shared one. Raises `Broken`, or `ToolError` if there is no room."""
        seat = self._seats.get(owner) or self._new_seat(owner)
        if seat.connection and not seat.connection.lost:
            return seat.connection
        if seat.starting is None:
            if for_call and seat.failure and time.monotonic() < seat.retry_at:
                raise seat.failure.with_traceback(None)
            seat.starting = asyncio.create_task(self._start(seat, owner, headers, announce=for_call))
        # A slow starter goes on starting after the call that woke it has timed out.
        starting = seat.starting
        await asyncio.wait([starting])
        outcome = Broken("the gateway is stopping", sent=False) if starting.cancelled() else starting.result()
        if isinstance(outcome, Broken):
            raise outcome
        return outcome

    async def close(self) -> None:
        self._is_closed = True
        for seat in self._seats.values():
            for pending in (seat.starting, seat.timer):
                if pending:
                    pending.cancel()
        self._seats.clear()
        for connection in self._connections:
            connection.close()
        if self._connections:
            await asyncio.wait([connection.running for connection in self._connections])

    def _new_seat(self, owner: str | None) -> _Seat:
        if self._is_closed:
            raise Broken("the source has been closed", sent=False)
        if owner is not None and len(self._seats.keys() - {None}) >= self._settings.max_callers:
            message = f"{self._name} is serving as many callers as it can. Try again later."
            raise ToolError("busy", message, retryable=True)
        seat = self._seats[owner] = _Seat()
        if self._settings.per_caller:
            self._close_when_idle(owner, seat, self._settings.idle_seconds)
        return seat

    def _close_when_idle(self, owner: str | None, seat: _Seat, seconds: float) -> None:
        def look() -> None:
            connection, left = seat.connection, 0.0
            if seat.starting or (connection and connection.is_busy):
                left = self._settings.idle_seconds
            elif connection and not connection.lost:
                left = connection.last_used + self._settings.idle_seconds - time.monotonic()
            if left > 0:
                self._close_when_idle(owner, seat, left)
                return
            del self._seats[owner]
            if connection:
                connection.close()

        seat.timer = asyncio.get_running_loop().call_later(seconds, look)

    async def _start(
        self, seat: _Seat, owner: str | None, headers: Mapping[str, str], *, announce: bool
    ) -> Connection | Broken:
        try:
            connection = seat.connection = await self._open(owner, headers)
        except Broken as error:
            seat.failure, seat.retry_at = error, time.monotonic() + retry_seconds(seat.failures)
            seat.failures += 1
            if owner is not None:
                logger.warning("Source %s did not start for a caller: %s", self._name, error)
            return error
        else:
            seat.failure, seat.failures = None, 0
            connection.last_used = time.monotonic()
            connection.running.add_done_callback(partial(self._report_loss, connection))
            return connection
        finally:
            seat.starting = None
            if announce and not self._is_closed:
                self._changed()

    async def _open(self, owner: str | None, headers: Mapping[str, str]) -> Connection:
        changed = self._changed if owner is None else lambda: None
        connection = Connection(await self._link(headers), changed)
        self._connections.add(connection)
        connection.running.add_done_callback(lambda _: self._connections.discard(connection))
        probe, seconds, advice = self._probe, self._settings.start_seconds, None
        try:
            async with asyncio.timeout(seconds):
                await connection.open(probe=probe)
            return connection
        except TimeoutError:
            reason = f"it did not answer within {seconds:g} s (start_seconds)"
        except Refused as error:
            reason = f"it refused to connect: {error}"
        except Broken as error:
            reason, advice = str(error), error.advice
            if probe and error.sent and isinstance(connection.link, StdioLink):
                # Some older servers exit at any first message but `initialize`.
                self._probe = False
                try:
                    return await self._open(owner, headers)
                except Broken:
                    self._probe = True
                    raise
        connection.close()
        raise Broken(reason + connection.link.last_words(), sent=False, advice=advice)

    async def _link(self, headers: Mapping[str, str]) -> Link:
        settings, max_bytes = self._settings, self._limits.result_bytes
        if not isinstance(settings.mcp, str):
            return StdioLink(settings, max_bytes)
        # Importing the SDK would hold up every other source for most of a second.
        http = await imported("rushlight.gateway.sources.mcp.http")
        link: Link = http.HttpLink(self._name, settings, max_bytes, headers)
        return link

    def _report_loss(self, connection: Connection, running: asyncio.Task[None]) -> None:
        if not running.cancelled():
            logger.warning("Source %s: %s%s", self._name, connection.lost, connection.link.last_words())
