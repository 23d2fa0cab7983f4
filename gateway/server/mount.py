"""The gateway as an ASGI app inside a user's own service."""

import asyncio
import inspect
import logging
import signal
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from types import FrameType
from typing import Any

from sse_starlette.sse import AppStatus
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from rushlight.gateway.errors import ConfigError
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.runtime.lifecycle import StartOptions
from rushlight.gateway.server.http.app import HttpApp
from rushlight.policies.caller import Caller

logger = logging.getLogger("rushlight")

Identify = Callable[[Request], Caller | Awaitable[Caller | None] | None]

_NOT_STARTED = "Rushlight's app is not running: pass its `lifespan` to your app, or enter it in your own."


class McpApp:
    """Mount it, and give its `lifespan` to the app around it. MCP is then at `/mcp` under the mount.

    `identify` gives the caller whom your middleware has verified, or None to refuse the request.
    Without it, the gateway's own `[auth]` is used.
    """

    def __init__(self, gateway: Gateway, identify: Identify | None = None) -> None:
        if identify is None and not (gateway.settings.auth and gateway.settings.auth.guards_http):
            raise ConfigError("a mounted gateway needs identify=, or [auth] in its configuration")
        if identify is None and gateway.settings.http.public_url is None:
            raise ConfigError("a mounted gateway with [auth] needs http.public_url, for its OAuth metadata")
        self._gateway = gateway
        self._identify = partial(_identified, identify) if identify else None
        self._app: HttpApp | None = None

    @asynccontextmanager
    async def lifespan(self, _: object = None) -> AsyncIterator[None]:
        async with self._gateway.running(StartOptions(watch=True)):
            app = HttpApp(self._gateway, None, identify=self._identify)
            try:
                with _draining_on_signal(app):
                    async with app.running():
                        self._app = app
                        yield
            finally:
                self._app = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        elif scope["type"] == "http" and self._app:
            await self._app(scope, receive, send)
        else:
            logger.error(_NOT_STARTED)
            if scope["type"] == "http":
                await PlainTextResponse(f"{_NOT_STARTED}\n", 503)(scope, receive, send)


async def _identified(identify: Identify, scope: Scope) -> Caller | Response:
    caller = identify(Request(scope))
    if inspect.isawaitable(caller):
        caller = await caller
    if isinstance(caller, Caller) and caller.subject:
        return caller
    return PlainTextResponse("This request has no verified identity.\n", 401, {"WWW-Authenticate": "Bearer"})


@contextmanager
def _draining_on_signal(app: HttpApp) -> Iterator[None]:
    """Servers end the lifespan only after every connection, which a listening stream would hold for ever."""
    loop = asyncio.get_running_loop()
    numbers = (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
    handlers: dict[int, Any] = {n: handler for n in numbers if callable(handler := signal.getsignal(n))}

    async def drain() -> None:
        await app.drain()
        AppStatus.should_exit |= automatic

    def handle(number: int, frame: FrameType | None) -> None:
        asyncio.run_coroutine_threadsafe(drain(), loop)
        handlers[number](number, frame)

    # Left alone, this library ends every event stream at the signal, and with it each handshake-era call.
    automatic = AppStatus.enable_automatic_graceful_drain
    AppStatus.enable_automatic_graceful_drain = automatic and not handlers
    for number in handlers:
        signal.signal(number, handle)
    try:
        yield
    finally:
        AppStatus.enable_automatic_graceful_drain = automatic
        for number, handler in handlers.items():
            signal.signal(number, handler)
