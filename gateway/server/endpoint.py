"""Streamable HTTP in one mode, for callers who are already identified."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import PlainTextResponse
from starlette.types import Message, Receive, Scope, Send

from rushlight.gateway.door.exchange import Exchange
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.results.files import Files
from rushlight.gateway.server.protocol import Context, McpServer
from rushlight.policies.caller import Caller

_CALLER = "rushlight.caller"


class Endpoint:
    def __init__(self, gateway: Gateway, files: Callable[[], Files], *, direct: bool) -> None:
        self._files = files
        self._settings = settings = gateway.settings.http
        self._server = McpServer(gateway, self._exchange_for, direct=direct, connected=settings.stateful)
        self._sessions = StreamableHTTPSessionManager(
            self._server, stateless=not settings.stateful, max_request_body_size=settings.max_body_bytes
        )
        self._in_flight: dict[asyncio.Timeout, str] = {}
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
                timer.reschedule(0 if method == "GET" else self._cut_off)

    async def handle(self, caller: Caller, scope: Scope, receive: Receive, send: Send) -> None:
        scope = {**scope, _CALLER: caller}
        if self._settings.stateful:  # The SDK binds a session to this user.
            scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=caller.identity, scopes=[]))
        last: Message | None = None

        async def send_noted(message: Message) -> None:
            nonlocal last
            last = message
            await send(message)

        timer = asyncio.timeout_at(self._cut_off)
        try:
            async with timer:
                self._in_flight[timer] = scope["method"]
                self._idle.clear()
                await self._sessions.handle_request(scope, receive, send_noted)
        except TimeoutError:
            if not timer.expired():
                raise
            if last is None:
                await PlainTextResponse("The gateway shut down first.\n", 503)(scope, receive, send)
            elif last["type"] == "http.response.start" or last.get("more_body"):
                await send({"type": "http.response.body"})
        finally:
            del self._in_flight[timer]
            if not self._in_flight:
                self._idle.set()

    def _exchange_for(self, context: Context) -> Exchange:
        assert context.request is not None
        return Exchange(context.request.scope[_CALLER], self._files())
