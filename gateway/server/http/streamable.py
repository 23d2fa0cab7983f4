"""Streamable HTTP in one mode, for callers who are already identified."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Message, Receive, Scope, Send

from rushlight.gateway.gateway import Gateway
from rushlight.gateway.server.http.fast_path import FastPath
from rushlight.gateway.server.protocol import Context, McpServer
from rushlight.gateway.tools.files.base import Files
from rushlight.gateway.tools.names import CALL, CALL_READ, DETAILS, SEARCH
from rushlight.gateway.tools.request import RequestContext
from rushlight.policies.caller import Caller

_CALLER = "rushlight.caller"
_RECHECK_SECONDS = 2

Recheck = Callable[[Scope], Awaitable[object]]
"""Gives the caller that a request's credentials stand for now, or anything else."""


class StreamableEndpoint:
    """Tries the fast path, then the SDK's transport. It caps each caller's sessions and listening streams."""

    def __init__(self, gateway: Gateway, files: Callable[[], Files], *, direct: bool) -> None:
        self._files = files
        self._settings = settings = gateway.settings.http
        self._server = McpServer(gateway, self._context_for, direct=direct, connected=settings.stateful)
        self._sessions = StreamableHTTPSessionManager(
            self._server, stateless=not settings.stateful, max_request_body_size=settings.max_body_bytes
        )
        names = frozenset(() if direct else (SEARCH, DETAILS, CALL, CALL_READ))
        self._plain = FastPath(self._server, names, settings.max_body_bytes, not settings.stateful)
        self._in_flight: dict[asyncio.Timeout, str] = {}
        self._holding: Counter[str] = Counter()
        self._cut_off: float | None = None
        self._idle = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._sessions.run():
            yield
            await self.drain()

    async def drain(self) -> None:
        self.begin_shutdown()
        if self._in_flight:
            await self._idle.wait()

    def begin_shutdown(self) -> None:
        """Streams that only listen end now, and calls have `http.shutdown_seconds` more."""
        if self._cut_off is None:
            self._cut_off = asyncio.get_running_loop().time() + self._settings.shutdown_seconds
            self._server.subscriptions.close()
            for timer, method in self._in_flight.items():
                if not timer.expired():
                    timer.reschedule(0 if method == "GET" else self._cut_off)

    async def handle(
        self, caller: Caller, recheck: Recheck | None, scope: Scope, receive: Receive, send: Send
    ) -> None:
        headers = Headers(scope=scope)
        subscribes = headers.get("mcp-method") == "subscriptions/listen"
        holds = subscribes or (
            self._settings.stateful
            and "mcp-session-id" not in headers
            and headers.get("mcp-protocol-version") not in MODERN_PROTOCOL_VERSIONS
        )
        # The SDK's own limits are for everyone together, so one caller could use them up.
        if holds and self._held_by(caller) >= self._settings.sessions_per_caller:
            text = "You have too many sessions and listening streams open (http.sessions_per_caller).\n"
            return await PlainTextResponse(text, 429)(scope, receive, send)
        listens = subscribes or scope["method"] == "GET"
        held = Counter([caller.identity] if holds else [])
        self._holding.update(held)
        try:
            await self._serve(caller, recheck if listens else None, scope, receive, send)
        finally:
            if held:
                self._holding -= held

    def _held_by(self, caller: Caller) -> int:
        owners = self._sessions._session_owners.values()
        return self._holding[caller.identity] + sum(o["client_id"] == caller.identity for o in owners)

    async def _serve(
        self, caller: Caller, recheck: Recheck | None, scope: Scope, receive: Receive, send: Send
    ) -> None:
        scope = {**scope, _CALLER: caller}
        if self._settings.stateful:  # The SDK binds a session to this user.
            scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=caller.identity, scopes=[]))
        last: Message | None = None

        async def send_noted(message: Message) -> None:
            nonlocal last
            last = message
            await send(message)

        async def end_when_revoked(recheck: Recheck) -> None:
            while await recheck(scope) == caller:
                await asyncio.sleep(_RECHECK_SECONDS)
            if not timer.expired():
                timer.reschedule(0)

        timer = asyncio.timeout_at(self._cut_off)
        watching = recheck and asyncio.create_task(end_when_revoked(recheck))
        try:
            async with timer:
                self._in_flight[timer] = scope["method"]
                self._idle.clear()
                if unread := await self._plain.serve(scope, receive, send_noted):
                    await self._sessions.handle_request(scope, unread, send_noted)
        except TimeoutError:
            if not timer.expired():
                raise
            if last is None:
                await PlainTextResponse("The gateway shut down first.\n", 503)(scope, receive, send)
            elif last["type"] == "http.response.start" or last.get("more_body"):
                await send({"type": "http.response.body"})
        finally:
            if watching:
                watching.cancel()
            del self._in_flight[timer]
            if not self._in_flight:
                self._idle.set()

    def _context_for(self, context: Context) -> RequestContext:
        assert context.request is not None
        return RequestContext(context.request.scope[_CALLER], self._files())
