"""The ASGI app: Streamable HTTP at `/mcp`, signed file URLs, the pages for people, and the two probes."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from rushlight.gateway.events.event import RequestEvent
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.server.http.file_routes import serve_file
from rushlight.gateway.server.http.streamable import StreamableEndpoint
from rushlight.gateway.server.http.wire_log import logged
from rushlight.gateway.server.http_scope import HEADERS, first_headers
from rushlight.gateway.server.origins import Origins
from rushlight.gateway.server.wire_log import WireLog
from rushlight.gateway.system.imports import imported
from rushlight.gateway.tools.files.signed_urls import SignedUrlFiles
from rushlight.gateway.tools.page_links import PageLinks
from rushlight.gateway.tools.request import RequestContext
from rushlight.policies.caller import Caller

if TYPE_CHECKING:
    from rushlight.gateway.server.auth.authenticator import Authenticator
    from rushlight.gateway.server.browser.routes import Pages

PATH = "/mcp"
_FILES = f"{PATH}/files/"


class HttpApp:
    """`own_url` is the address that it listens on, or None inside another service."""

    def __init__(
        self,
        gateway: Gateway,
        own_url: str | None,
        wire_log: WireLog | None = None,
        identify: Callable[[Scope], Awaitable[Caller | Response]] | None = None,
    ) -> None:
        self._gateway, self._own_url, self._wire_log = gateway, own_url, wire_log
        self._identify = identify or self._authenticate
        self._recheck = None if identify else self._authenticate  # A host's middleware runs only once.
        settings = gateway.settings.http
        self._url = settings.public_url or (own_url and own_url + PATH)
        self._origins = Origins(settings, own_url)
        self._budget = gateway.snapshot.budget
        modes = ("compact", "direct") if settings.both_modes else (gateway.settings.mode,)
        self._modes = {
            mode: StreamableEndpoint(gateway, self._context_of, self._budget, direct=mode == "direct")
            for mode in modes
        }
        self._endpoints = {f"{PATH}/{mode}": endpoint for mode, endpoint in self._modes.items()}
        self._endpoints[PATH] = self._modes[gateway.settings.mode]
        self._routes: ASGIApp = self._route
        if settings.allowed_origins and own_url:
            self._routes = CORSMiddleware(
                self._route,
                allow_origins=[origin.lower().rstrip("/") for origin in settings.allowed_origins],
                allow_methods=["GET", "POST", "PUT", "DELETE"],
                allow_headers=["*"],
                expose_headers=["Mcp-Session-Id", "WWW-Authenticate"],
            )
        self._authenticator: Authenticator | None = None
        self._pages: Pages | None = None
        self._ready = False
        if identify is None:
            self._require_identity()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with AsyncExitStack() as stack:
                for endpoint in self._modes.values():
                    await stack.enter_async_context(endpoint.running())
                self._ready = True
                self._gateway.runtime.subscribe(lambda old, new: self._require_identity())
                yield
                self.begin_shutdown()
        finally:
            if self._authenticator:
                await self._authenticator.close()

    def begin_shutdown(self) -> None:
        self._ready = False
        for endpoint in self._modes.values():
            endpoint.begin_shutdown()

    def cut_off(self) -> None:
        """Answer the calls in flight now, without waiting for them any longer."""
        for endpoint in self._modes.values():
            endpoint.cut_off_in(0)

    async def drain(self) -> None:
        self.begin_shutdown()
        for endpoint in self._modes.values():
            await endpoint.drain()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = _own_path(scope)
        response: Response | None
        # Probes come first: they arrive under a pod's address, which no list of hosts knows.
        if path == "/healthz":
            response = JSONResponse({"status": "ok"})
        elif path == "/readyz":
            ranker = self._gateway.snapshot.rankers[0].kind
            response = JSONResponse({"ready": self._ready, "ranker": ranker}, 200 if self._ready else 503)
        else:
            scope = {**scope, "headers": list(scope["headers"])}
            scope[HEADERS] = first_headers(scope)
            response = self._origins.refusal(scope[HEADERS])
        await (response or self._routes)(scope, receive, send)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = _own_path(scope)
        if endpoint := self._endpoints.get(path.rstrip("/")):
            caller = await self._identify(scope)
            if isinstance(caller, Caller):
                if self._wire_log:
                    receive, send = logged(self._wire_log, receive, send)
                return await endpoint.handle(caller, self._recheck, scope, receive, send)
            response = caller
            self._gateway.snapshot.events.emit(RequestEvent(None, "authenticate", outcome="denied"))
        elif path.startswith(_FILES):
            token = path.removeprefix(_FILES)
            return await serve_file(Request(scope, receive), send, self._files(), self._budget, token)
        elif path.startswith(f"{PATH}/") and (links := self._links()):
            pages = await imported("rushlight.gateway.server.browser.routes")
            self._pages = self._pages or pages.Pages()
            request = Request(scope, receive)
            response = await self._pages.respond(
                request, self._gateway.snapshot, links, path.removeprefix(PATH)
            )
        else:
            metadata = self._authenticator and self._authenticator.well_known(path, scope)
            response = metadata or PlainTextResponse(f"Not found. MCP is served at {PATH}.\n", 404)
        return await response(scope, receive, send)

    def _require_identity(self) -> None:
        """Once callers have had to prove who they are, no reload lets them off: it may be a mistake."""
        auth = self._gateway.settings.auth
        if self._authenticator is None and auth and auth.guards_http:
            from rushlight.gateway.server.auth.authenticator import Authenticator

            self._authenticator = Authenticator(lambda: self._gateway.settings, self._own_url or "")

    async def _authenticate(self, scope: Scope) -> Caller | Response:
        return (
            await self._authenticator.identify(scope) if self._authenticator else self._gateway.local_caller
        )

    def _files(self) -> SignedUrlFiles:
        snapshot = self._gateway.snapshot
        return SignedUrlFiles(
            snapshot.store, snapshot.sealer, snapshot.limits, self._url, snapshot.redactions
        )

    def _links(self) -> PageLinks | None:
        snapshot = self._gateway.snapshot
        auth = snapshot.settings.auth
        return (
            PageLinks(self._url.rstrip("/"), snapshot.sealer, auth)
            if self._url and auth and auth.browser
            else None
        )

    def _context_of(self, caller: Caller) -> RequestContext:
        return RequestContext(caller, self._files(), links=self._links)


def _own_path(scope: Scope) -> str:
    path: str = scope["path"].removeprefix(scope.get("root_path", ""))
    return path
