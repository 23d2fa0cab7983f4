"""Starts an upstream when it is needed, again when it has gone, and once for each caller if so configured."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.sources.mcp.connection import Connection
from rushlight.gateway.sources.mcp.settings import McpSettings
from rushlight.gateway.sources.mcp.stdio_transport import StdioTransport
from rushlight.gateway.sources.mcp.transport import ConnectionLost, UpstreamError, UpstreamTransport
from rushlight.gateway.sources.retry import retry_seconds
from rushlight.gateway.system.imports import imported

logger = logging.getLogger("rushlight")


@dataclass(slots=True)
class _Slot:
    connection: Connection | None = None
    starting: asyncio.Task[Connection | ConnectionLost] | None = None
    failure: ConnectionLost | None = None
    failures: int = 0
    retry_at: float = 0
    timer: asyncio.TimerHandle | None = None


class Supervisor:
    """`changed` is called whenever the list of tools may be other than it was."""

    def __init__(self, name: str, settings: McpSettings, limits: Limits, changed: Callable[[], None]) -> None:
        self._name, self._settings, self._limits, self._changed = name, settings, limits, changed
        self._slots: dict[str | None, _Slot] = {}
        self._connections: set[Connection] = set()
        self._probe = True
        self._is_closed = False

    async def connection(
        self, owner: str | None, headers: Mapping[str, str], *, for_call: bool
    ) -> Connection:
        """`owner`'s own, or with None the shared one. Raises `ConnectionLost`, or `ToolError` when full."""
        slot = self._slots.get(owner) or self._new_slot(owner)
        if slot.connection and not slot.connection.lost:
            return slot.connection
        if slot.starting is None:
            if for_call and slot.failure and time.monotonic() < slot.retry_at:
                raise slot.failure.with_traceback(None)
            slot.starting = asyncio.create_task(self._start(slot, owner, headers, announce=for_call))
        # A slow starter goes on starting after the call that woke it has timed out.
        starting = slot.starting
        await asyncio.wait([starting])
        outcome = (
            ConnectionLost("the gateway is stopping", sent=False)
            if starting.cancelled()
            else starting.result()
        )
        if isinstance(outcome, ConnectionLost):
            raise outcome
        return outcome

    async def close(self) -> None:
        self._is_closed = True
        for slot in self._slots.values():
            for pending in (slot.starting, slot.timer):
                if pending:
                    pending.cancel()
        self._slots.clear()
        for connection in self._connections:
            connection.close()
        if self._connections:
            await asyncio.wait([connection.running for connection in self._connections])

    def _new_slot(self, owner: str | None) -> _Slot:
        if self._is_closed:
            raise ConnectionLost("the source has been closed", sent=False)
        if owner is not None and len(self._slots.keys() - {None}) >= self._settings.max_callers:
            message = f"{self._name} is serving as many callers as it can. Try again later."
            raise ToolError("busy", message, retryable=True)
        slot = self._slots[owner] = _Slot()
        if self._settings.per_caller:
            self._close_when_idle(owner, slot, self._settings.idle_seconds)
        return slot

    def _close_when_idle(self, owner: str | None, slot: _Slot, seconds: float) -> None:
        def look() -> None:
            connection, left = slot.connection, 0.0
            if slot.starting or (connection and connection.is_busy):
                left = self._settings.idle_seconds
            elif connection and not connection.lost:
                left = connection.last_used + self._settings.idle_seconds - time.monotonic()
            if left > 0:
                self._close_when_idle(owner, slot, left)
                return
            del self._slots[owner]
            if connection:
                connection.close()

        slot.timer = asyncio.get_running_loop().call_later(seconds, look)

    async def _start(
        self, slot: _Slot, owner: str | None, headers: Mapping[str, str], *, announce: bool
    ) -> Connection | ConnectionLost:
        try:
            connection = slot.connection = await self._open(owner, headers)
        except ConnectionLost as error:
            slot.failure, slot.retry_at = error, time.monotonic() + retry_seconds(slot.failures)
            slot.failures += 1
            if owner is not None:
                logger.warning("Source %s did not start for a caller: %s", self._name, error)
            return error
        else:
            slot.failure, slot.failures = None, 0
            connection.last_used = time.monotonic()
            connection.running.add_done_callback(partial(self._report_loss, connection))
            return connection
        finally:
            slot.starting = None
            if announce and not self._is_closed:
                self._changed()

    async def _open(self, owner: str | None, headers: Mapping[str, str]) -> Connection:
        changed = self._changed if owner is None else lambda: None
        connection = Connection(await self._transport(headers), changed)
        self._connections.add(connection)
        connection.running.add_done_callback(lambda _: self._connections.discard(connection))
        probe, seconds, advice = self._probe, self._settings.start_seconds, None
        try:
            async with asyncio.timeout(seconds):
                await connection.open(probe=probe)
            return connection
        except TimeoutError:
            reason = f"it did not answer within {seconds:g} s (start_seconds)"
        except UpstreamError as error:
            reason = f"it refused to connect: {error}"
        except ConnectionLost as error:
            reason, advice = str(error), error.advice
            if probe and error.sent and isinstance(connection.transport, StdioTransport):
                # Some older servers exit at any first message but `initialize`.
                self._probe = False
                try:
                    return await self._open(owner, headers)
                except ConnectionLost:
                    self._probe = True
                    raise
        connection.close()
        raise ConnectionLost(reason + connection.transport.stderr_tail(), sent=False, advice=advice)

    async def _transport(self, headers: Mapping[str, str]) -> UpstreamTransport:
        settings, max_bytes = self._settings, self._limits.result_bytes
        if not isinstance(settings.mcp, str):
            return StdioTransport(settings, max_bytes)
        # Importing the SDK would hold up every other source for most of a second.
        http = await imported("rushlight.gateway.sources.mcp.http_transport")
        transport: UpstreamTransport = http.HttpTransport(self._name, settings, max_bytes, headers)
        return transport

    def _report_loss(self, connection: Connection, running: asyncio.Task[None]) -> None:
        if not running.cancelled():
            logger.warning("Source %s: %s%s", self._name, connection.lost, connection.transport.stderr_tail())
