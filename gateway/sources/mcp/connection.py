"""One conversation with an upstream, in either protocol era."""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import msgspec
from msgspec import Struct

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import mapping
from rushlight.gateway.sources.mcp.era_change import EraChanged, may_be_of_era
from rushlight.gateway.sources.mcp.opening import PROBE_SECONDS, Opening
from rushlight.gateway.sources.mcp.transport import (
    HANDSHAKE,
    MODERN,
    NO_SUCH_METHOD,
    ConnectionLost,
    SessionExpired,
    UpstreamError,
    UpstreamTransport,
)
from rushlight.gateway.sources.retry import retry_seconds
from rushlight.gateway.system.tasks import Tasks

ELICIT = "elicitation/create"
DECLINE = {"action": "decline"}

_META = "io.modelcontextprotocol/"
_CAN_ASK: JsonObject = {"elicitation": {"form": {}}}
_CALLS = ("tools/call", "resources/read", "prompts/get", "completion/complete")
_LISTS = ("tools", "resources", "prompts")
_LIST_CHANGED = tuple(f"notifications/{name}/list_changed" for name in _LISTS)
_PING_SECONDS = 1  # Then a request follows that no server passes over.
_MAX_WAITING_EVENTS = 100
_MAX_ABANDONED = 1_000  # Beyond this many, the doubt about whose question it is never lifts.


class Hung(ConnectionLost):
    """The upstream is running, but answers nothing."""


class PendingRequest(Struct, eq=False):
    """Sent and not yet answered. Only one made for a caller (`is_call`) gets progress or questions."""

    id: int
    is_call: bool
    headers: Mapping[str, str]
    is_probe: bool = False
    events: deque[JsonObject | Exception] = msgspec.field(default_factory=deque)
    """Its progress and questions, and at last its result or failure. A queue would cost each call more."""
    _arrived: asyncio.Future[None] | None = None

    def put(self, event: JsonObject | Exception) -> None:
        self.events.append(event)
        if self._arrived and not self._arrived.done():
            self._arrived.set_result(None)

    async def next(self) -> JsonObject:
        """For one reader at a time."""
        if not self.events:
            self._arrived = asyncio.get_running_loop().create_future()
            await self._arrived
        event = self.events.popleft()
        if isinstance(event, Exception):
            raise event
        return event


class Connection:
    """Starts its transport at once, so it needs a running loop. Once `lost` is set, it is never reused.

    It is lost as `Hung` if, after a request was given up, nothing is answered for `silent_seconds`.
    """

    def __init__(
        self, transport: UpstreamTransport, tools_changed: Callable[[], None], silent_seconds: float
    ) -> None:
        transport.receive, transport.fail = self._receive, self._fail
        self.transport = transport
        self.lost: ConnectionLost | None = None
        self.capabilities: JsonObject = {}
        self.instructions: Any = None
        self.last_used = time.monotonic()
        self.opening = Opening(self._discover, self._initialize)
        self.checking: asyncio.Task[None] | None = None
        """Runs while it may have hung. A request that waits for this can still go to its replacement."""
        self._tools_changed, self._silent_seconds = tools_changed, silent_seconds
        self._is_open = False
        self._version: str | None = None
        self._about = {"name": "rushlight", "version": version("rushlight")}
        self._ids = itertools.count(1)
        self._pending: dict[int, PendingRequest] = {}
        self._abandoned: set[int | None] = set()
        """Cancelled calls that have not answered. Nothing else shows that they have stopped."""
        self._expired: SessionExpired | None = None
        self._ready = asyncio.Event()
        self._tasks = Tasks()
        self.running = asyncio.create_task(self._run())

    @property
    def is_usable(self) -> bool:
        return not (self.lost or self._expired)

    @property
    def is_busy(self) -> bool:
        return any(request.is_call for request in self._pending.values())

    async def open(self, probe_seconds: float | None) -> None:
        """Raises `ConnectionLost` or `UpstreamError`."""
        await self._ready.wait()
        result = await self.opening.agree(probe_seconds)
        self.capabilities = dict(mapping(result.get("capabilities")))
        self.instructions = result.get("instructions")
        self._is_open = True
        if result is self.opening.discovered:
            self._version = MODERN
            if lists := [name for name in _LISTS if mapping(self.capabilities.get(name)).get("listChanged")]:
                self._tasks.spawn(self._listen({f"{name}ListChanged": True for name in lists}))
        else:
            agreed = result.get("protocolVersion")
            self._version = agreed if isinstance(agreed, str) and agreed < MODERN else HANDSHAKE
            self._send({"method": "notifications/initialized"}, {})

    def close(self, reason: ConnectionLost | None = None) -> None:
        """`running` ends once the transport has let go of everything."""
        if not self.lost:
            self._lose(reason or ConnectionLost("the gateway closed the connection"))
            self.running.cancel()

    async def ask(self, method: str, params: JsonObject) -> JsonObject:
        return await self._result(self.begin(method, params), tell=self._is_open)

    def begin(
        self,
        method: str,
        params: JsonObject,
        headers: Mapping[str, str] | None = None,
        schema: JsonObject | None = None,
        *,
        can_ask: bool = True,
    ) -> PendingRequest:
        if self.lost:
            raise ConnectionLost(str(self.lost), sent=False, advice=self.lost.advice)
        request = PendingRequest(next(self._ids), method in _CALLS, headers or {})
        meta, headers = {**params.get("_meta", {})}, request.headers
        if request.is_call:
            meta["progressToken"] = request.id
        if self._version == MODERN:
            meta[f"{_META}protocolVersion"] = MODERN
            meta[f"{_META}clientInfo"] = self._about
            meta[f"{_META}clientCapabilities"] = _CAN_ASK if can_ask else {}
            headers = {**headers, **self.transport.routing_headers(method, params, schema or {})}
        params = params | {"_meta": meta} if meta else params
        self._send({"id": request.id, "method": method, "params": params}, headers)
        self._pending[request.id] = request
        return request

    def answer(self, request: PendingRequest, question_id: Any, answer: JsonObject) -> None:
        self._send({"id": question_id, "result": answer}, request.headers)

    def abandon(self, request: PendingRequest, *, tell: bool = True) -> None:
        """Cancel it, if it is still running."""
        if request.id in self._pending and self._settle(request.id) and tell:
            if request.is_call:
                self._abandoned.add(request.id if len(self._abandoned) < _MAX_ABANDONED else None)
            notice = {"method": "notifications/cancelled", "params": {"requestId": request.id}}
            self._send(notice, request.headers)
            if self.is_usable and self.transport.keeps_state and not self.checking:
                self.checking = self._tasks.spawn(self._check_for_life(request.headers))

    async def _result(self, request: PendingRequest, *, tell: bool) -> JsonObject:
        try:
            while "method" in (event := await request.next()):
                pass
            return dict(mapping(event.get("result")))
        finally:
            self.abandon(request, tell=tell)

    async def _discover(self) -> JsonObject:
        self._version = MODERN
        return await self.ask("server/discover", {})

    async def _initialize(self) -> JsonObject:
        self._version = None
        opening = {"protocolVersion": HANDSHAKE, "capabilities": _CAN_ASK, "clientInfo": self._about}
        return await self.ask("initialize", opening)

    @property
    def _sure_method(self) -> str:
        """One that changes nothing, and that the upstream has to answer."""
        if self._version == MODERN:
            return "server/discover"
        return next((f"{name}/list" for name in _LISTS if name in self.capabilities), "tools/list")

    async def _probe(self, method: str, headers: Mapping[str, str], seconds: float) -> UpstreamError | None:
        """How it was refused, if it was. Raises `TimeoutError`."""
        try:
            request = self.begin(method, {}, headers)
            request.is_probe = True
            async with asyncio.timeout(seconds):
                await self._result(request, tell=False)
        except UpstreamError as refusal:
            return refusal
        except ConnectionLost:
            pass
        return None

    async def _check_for_life(self, headers: Mapping[str, str]) -> None:
        """An answer to any request cancels this."""
        try:
            if self._version != MODERN:
                with suppress(TimeoutError):
                    await self._probe("ping", headers, _PING_SECONDS)
                    return
            while True:
                with suppress(TimeoutError):
                    await self._probe(self._sure_method, headers, self._silent_seconds)
                    return
                if not self.is_busy:  # A server that does one thing at a time may be working for a caller.
                    self.close(Hung(f"it answered nothing for {self._silent_seconds:g} s, and is replaced"))
                    return
        finally:
            if self.checking is asyncio.current_task():
                self.checking = None

    async def _check_era(self, request: PendingRequest, refusal: UpstreamError) -> None:
        """A deploy can change the protocol behind a connection that stays open."""
        error: Exception = refusal
        with suppress(TimeoutError):
            other = await self._probe(self._sure_method, request.headers, PROBE_SECONDS)
            if other and (other.status, other.code) == (refusal.status, refusal.code):
                error = EraChanged(refusal, other)
        self._end(request.id, error)

    async def _listen(self, wanted: JsonObject) -> None:
        for attempt in itertools.count():
            began = time.monotonic()
            with suppress(ConnectionLost, UpstreamError):
                await self.ask("subscriptions/listen", {"notifications": wanted})
            await asyncio.sleep(retry_seconds(attempt) - (time.monotonic() - began))
            self._tools_changed()  # A change may have been missed.

    async def _run(self) -> None:
        try:
            self._lose(ConnectionLost(await self.transport.run(self._ready.set)))
        except ConnectionLost as error:
            self._lose(error)
        finally:
            self._lose(ConnectionLost("the connection ended"))

    def _lose(self, reason: ConnectionLost) -> None:
        if self.lost:
            return
        self.lost = reason
        self._ready.set()
        for task in self._tasks:
            task.cancel()
        self.checking = None
        for number in list(self._pending):
            self._fail(number, ConnectionLost(str(reason), advice=reason.advice))

    def _send(self, message: JsonObject, headers: Mapping[str, str]) -> None:
        if not self.lost:
            stamp = {"mcp-protocol-version": self._version} if self._version else {}
            self.transport.send({"jsonrpc": "2.0", **message}, {**headers, **stamp})

    def _settle(self, number: Any) -> PendingRequest | None:
        if not isinstance(number, int):
            return None
        self._abandoned.discard(number)
        request = self._pending.pop(number, None)
        if request and request.is_call:
            self.last_used = time.monotonic()
        if self._expired and not self.is_busy:
            self.close(self._expired)
        return request

    def _fail(self, number: Any, error: Exception) -> None:
        request = self._find(number)
        if (
            request
            and self._is_open
            and not request.is_probe
            and isinstance(error, UpstreamError)
            and may_be_of_era(error, is_call=request.is_call)
        ):
            self._tasks.spawn(self._check_era(request, error))
        else:
            self._end(number, error)

    def _end(self, number: Any, error: Exception) -> None:
        if isinstance(error, SessionExpired):
            self._expired = error  # Closed once every call on it has learnt its own fate.
        if request := self._settle(number):
            request.put(error)

    def _receive(self, message: JsonObject, cause: Any) -> None:
        method, number = message.get("method"), message.get("id")
        if method is None:
            if self.checking:
                self.checking.cancel()
                self.checking = None
            if message.get("error") is not None:
                error = mapping(message["error"])
                self._fail(
                    number,
                    UpstreamError(
                        str(error.get("message", "an error")), error.get("code"), data=error.get("data")
                    ),
                )
            elif request := self._settle(number):
                request.put({"result": message.get("result")})
        elif method in _LIST_CHANGED:
            self._tools_changed()
        elif method == "notifications/progress":
            _offer(self._find(mapping(message.get("params")).get("progressToken")), message)
        elif number is None:
            return
        elif method == ELICIT:
            if not _offer(self._asker(cause), message):
                self._send({"id": number, "result": DECLINE}, {})
        elif method == "ping":
            self._send({"id": number, "result": {}}, {})
        else:
            self._send({"id": number, "error": {"code": NO_SUCH_METHOD, "message": "Method not found"}}, {})

    def _find(self, number: Any) -> PendingRequest | None:
        return self._pending.get(number) if isinstance(number, int) else None

    def _asker(self, cause: Any) -> PendingRequest | None:
        """The call on whose stream a question came, or else the only one that the upstream is running."""
        if isinstance(cause, int):
            return self._find(cause)
        calls = [request for request in self._pending.values() if request.is_call]
        return calls[0] if len(calls) == 1 and not self._abandoned else None


def _offer(request: PendingRequest | None, message: JsonObject) -> bool:
    if request is None or not request.is_call or len(request.events) >= _MAX_WAITING_EVENTS:
        return False
    request.put(message)
    return True
