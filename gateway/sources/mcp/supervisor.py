"""Starts an upstream when it is needed, again when it has gone, and for each caller if it keeps state."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.sources.availability import Availability
from rushlight.gateway.sources.mcp.acting import Account, Acting
from rushlight.gateway.sources.mcp.connection import Connection, Hung
from rushlight.gateway.sources.mcp.oauth.logins import login_folder
from rushlight.gateway.sources.mcp.opening import PROBE_SECONDS
from rushlight.gateway.sources.mcp.settings import McpSettings
from rushlight.gateway.sources.mcp.stdio_transport import StdioTransport
from rushlight.gateway.sources.mcp.transport import (
    ConnectionLost,
    CredentialRefused,
    SessionExpired,
    UpstreamError,
    UpstreamTransport,
)
from rushlight.gateway.sources.retry import retry_seconds
from rushlight.gateway.system.imports import imported
from rushlight.gateway.system.sdk_import import defer_sdk_models
from rushlight.policies.caller import Caller, local_user

logger = logging.getLogger("rushlight")

_MIN_SILENT_SECONDS = 5  # A loaded machine can hold up a healthy server for a few.
_RETIRE_SECONDS = 1
_GUESTS = "guests"  # No caller has this identity.
_SHARED = (None, _GUESTS)
_AS_ITSELF, _AS_A_GUEST = Acting(), Acting(without_login=True)


@dataclass(slots=True)
class _Slot:
    connection: Connection | None = None
    starting: asyncio.Task[Connection | ConnectionLost] | None = None
    failure: ConnectionLost | None = None
    failures: int = 0
    retry_at: float = 0
    timer: asyncio.TimerHandle | None = None
    waiters: int = 0

    @property
    def is_busy(self) -> bool:
        return bool(self.starting or self.waiters or (self.connection and self.connection.is_busy))

    @property
    def last_used(self) -> float:
        """Zero if there is no state to lose."""
        return self.connection.last_used if self.connection and self.connection.is_usable else 0

    async def wait_for(self, task: asyncio.Task[Any]) -> None:
        self.waiters += 1
        try:
            await asyncio.wait([task])
        finally:
            self.waiters -= 1


class ServerAvailability(Availability):
    """A caller is told only that the server is unavailable. The operator gets the cause."""

    def failed(self, error: ToolError) -> None:
        if error.code == "unavailable" and isinstance(error.__context__, ConnectionLost):
            self.lost(error.__context__)
        else:
            super().failed(error)

    def lost(self, error: ConnectionLost, stderr: str = "") -> None:
        """A server that asks for a sign-in, or for a new session, has answered."""
        if error.advice or error.refusal or isinstance(error, CredentialRefused | SessionExpired):
            return
        if not (self.outage or "").startswith(reason := f"{error}{stderr}"):  # It may be known with stderr.
            self.down(reason)


class Supervisor:
    """`changed` is called whenever the list of tools may be other than it was.

    One common connection lists the tools. It also takes the calls that need none of their own,
    but callers to whom the operator's login is not lent share a second one, which never has it.
    """

    def __init__(
        self,
        name: str,
        settings: McpSettings,
        limits: Limits,
        changed: Callable[[], None],
        availability: ServerAvailability,
    ) -> None:
        self._availability = availability
        self._name, self._settings, self._limits, self._changed = name, settings, limits, changed
        self._slots: dict[str | None, _Slot] = {}
        self._connections: set[Connection] = set()
        self._local = local_user().identity
        self._has_other_callers = False
        self._has_local_state = False
        self._probe_seconds: float | None = PROBE_SECONDS
        self._is_closed = False
        self._login_folder = login_folder(str(settings.mcp)) if settings.may_use_login else None
        self._has_seen_login = False

    def has_login(self) -> bool:
        """One can arrive at any time. It stays true, since an open connection may hold on to its tokens."""
        self._has_seen_login = self._has_seen_login or bool(
            self._login_folder and self._login_folder.exists()
        )
        return self._has_seen_login

    async def for_listing(self) -> Connection:
        """Raises `ConnectionLost`."""
        self.has_login()  # Noted now, in case its folder is removed later.
        return await self._connection(None, _AS_ITSELF, for_call=False)

    async def for_caller(self, caller: Caller, headers: Mapping[str, str]) -> Connection:
        """`headers` name the caller. Raises `ConnectionLost`, or `ToolError` when there is no room."""
        per_caller, without_login = self._settings.per_caller, self._settings.withholds_login_from(caller)
        owner, acting = (_GUESTS, _AS_A_GUEST) if self.has_login() and without_login else (None, _AS_ITSELF)
        if per_caller is False:
            return await self._connection(owner, acting)
        if per_caller is None:
            if caller.identity == self._local and not self._has_other_callers:
                self._has_local_state = True  # One person needs no second process.
                return await self._connection(owner, acting)
            if isinstance(self._settings.mcp, str) and not self._has_sessions():
                connection = await self._connection(owner, acting)
                if not connection.transport.keeps_state:
                    return connection
            self._admit_other_callers()
        return await self._connection(caller.identity, Acting(headers, without_login))

    async def for_account(self, account: Account, headers: Mapping[str, str]) -> Connection:
        """One that serves nobody else. Raises as `for_caller` does."""
        return await self._connection(account.key, Acting(headers, account=account))

    def serves(self, account: Account) -> bool:
        return account.key in self._slots

    def retire(self, account: Account) -> None:
        """Closes its connection, once the calls that are running on it have ended."""
        if slot := self._slots.get(account.key):
            if slot.timer:
                slot.timer.cancel()
            if slot.is_busy:
                slot.timer = asyncio.get_running_loop().call_later(_RETIRE_SECONDS, self.retire, account)
            else:
                self._drop(account.key)

    def _has_sessions(self) -> bool:
        """False while no open connection shows it."""
        connections = (self._slots[owner].connection for owner in _SHARED if owner in self._slots)
        return any(each and each.is_usable and each.transport.keeps_state for each in connections)

    def _admit_other_callers(self) -> None:
        """What the local user has left on the common connection must not shape the list that all see."""
        self._has_other_callers = True
        if self._has_local_state and None in self._slots:
            slot = self._slots[self._local] = self._slots.pop(None)
            self._close_when_idle(self._local, slot, self._settings.idle_seconds)
            self._changed()
        self._has_local_state = False

    async def _connection(self, owner: str | None, acting: Acting, *, for_call: bool = True) -> Connection:
        slot = self._slots.get(owner) or self._new_slot(owner)
        if slot.connection and slot.connection.is_usable:
            if not slot.connection.checking:
                return slot.connection
            await slot.wait_for(slot.connection.checking)
            return await self._connection(owner, acting, for_call=for_call)
        if slot.starting is None:
            if for_call and slot.failure and time.monotonic() < slot.retry_at:
                raise slot.failure.with_traceback(None)
            # An open common connection hears of changes by itself.
            announce = for_call and not self._slots.get(None, _Slot()).last_used
            slot.starting = asyncio.create_task(self._start(slot, owner, acting, announce=announce))
        # A slow starter goes on starting after the call that woke it has timed out.
        starting = slot.starting
        await slot.wait_for(starting)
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
        slot = _Slot()
        if owner and owner not in _SHARED:
            self._make_room()
            self._close_when_idle(owner, slot, self._settings.idle_seconds)
        self._slots[owner] = slot
        return slot

    def _make_room(self) -> None:
        owned = {owner: slot for owner, slot in self._slots.items() if owner and owner not in _SHARED}
        if len(owned) < self._settings.max_callers:
            return
        if not (idle := [owner for owner, slot in owned.items() if not slot.is_busy]):
            message = f"{self._name} is serving as many callers as it can. Try again later."
            raise ToolError("busy", message, retryable=True)
        self._drop(min(idle, key=lambda owner: owned[owner].last_used))

    def _drop(self, owner: str) -> None:
        slot = self._slots.pop(owner)
        if slot.timer:
            slot.timer.cancel()
        if slot.connection:
            slot.connection.close()

    def _close_when_idle(self, owner: str, slot: _Slot, seconds: float) -> None:
        def look() -> None:
            left = self._settings.idle_seconds
            if not slot.is_busy:
                left += slot.last_used - time.monotonic()
            if left > 0:
                self._close_when_idle(owner, slot, left)
            else:
                self._drop(owner)

        slot.timer = asyncio.get_running_loop().call_later(seconds, look)

    async def _start(
        self, slot: _Slot, owner: str | None, acting: Acting, *, announce: bool
    ) -> Connection | ConnectionLost:
        try:
            if (former := slot.connection) and former.lost and isinstance(former.transport, StdioTransport):
                await asyncio.wait([former.running])  # It may hold a lock or a port.
            connection = slot.connection = await self._open(owner, acting)
        except CredentialRefused as error:
            return error  # A renewed one is tried at once.
        except ConnectionLost as error:
            slot.failure, slot.retry_at = error, time.monotonic() + retry_seconds(slot.failures)
            slot.failures += 1
            self._availability.lost(error)
            if owner is not None:
                logger.warning("Source %s did not start for a caller: %s", self._name, error)
            return error
        else:
            slot.failure, slot.failures = None, 0
            self._availability.up()
            connection.last_used = time.monotonic()
            connection.running.add_done_callback(partial(self._report_loss, connection))
            return connection
        finally:
            slot.starting = None
            if announce and not self._is_closed:
                self._changed()

    async def _open(self, owner: str | None, acting: Acting, *, is_retry: bool = False) -> Connection:
        transport = await self._transport(acting, is_own=owner not in _SHARED)
        call_seconds = self._settings.timeout_seconds or self._limits.timeout_seconds
        # A server may tell only the session that caused a change. Listing stays on the common connection.
        connection = Connection(transport, self._changed, max(call_seconds, _MIN_SILENT_SECONDS))
        self._connections.add(connection)
        connection.running.add_done_callback(lambda _: self._connections.discard(connection))
        probe, seconds = self._probe_seconds, self._settings.start_seconds
        advice, refusal = None, None
        try:
            async with asyncio.timeout(seconds):
                await connection.open(probe)
            return connection
        except TimeoutError:
            reason = f"it did not answer within {seconds:g} s (start_seconds)"
        except CredentialRefused:
            connection.close()
            raise
        except UpstreamError as error:
            reason = f"it refused to connect: {error}"
            refusal = error if error.status in (403, 429) else None
        except ConnectionLost as error:
            reason, advice = str(error), error.advice
            if error.sent and not is_retry and isinstance(transport, StdioTransport):
                # Some servers exit at a request of the other era.
                if connection.opening.discovered:
                    self._probe_seconds = None
                else:
                    self._probe_seconds = PROBE_SECONDS if probe == 0 else 0
                return await self._open(owner, acting, is_retry=True)
        self._probe_seconds = PROBE_SECONDS
        connection.close()
        raise ConnectionLost(
            reason + connection.transport.stderr_tail(), sent=False, advice=advice, refusal=refusal
        )

    async def _transport(self, acting: Acting, *, is_own: bool) -> UpstreamTransport:
        settings, max_bytes = self._settings, self._limits.result_bytes
        if not isinstance(settings.mcp, str):
            return StdioTransport(settings, max_bytes)
        # Importing the SDK would hold up every other source for most of a second.
        http = await imported("rushlight.gateway.sources.mcp.http_transport", first=defer_sdk_models)
        transport: UpstreamTransport = http.HttpTransport(
            self._name, settings, max_bytes, acting, is_own=is_own
        )
        return transport

    def _report_loss(self, connection: Connection, running: asyncio.Task[None]) -> None:
        if not running.cancelled() or isinstance(connection.lost, Hung):
            stderr = connection.transport.stderr_tail()
            logger.warning("Source %s: %s%s", self._name, connection.lost, stderr)
            # A replacement may be up by the time that this one has been cleared away.
            if connection.lost and any(slot.connection is connection for slot in self._slots.values()):
                self._availability.lost(connection.lost, stderr)
