"""The ASGI app: Streamable HTTP at `/mcp`, signed file URLs, and the two probes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from rushlight.gateway.config.settings import HttpSettings
from rushlight.gateway.door.exchange import Exchange
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.results.linked_files import LinkedFiles
from rushlight.gateway.server.file_routes import serve_file
from rushlight.gateway.server.http_wire import logged
from rushlight.gateway.server.protocol import Context, McpServer
from rushlight.gateway.server.wire_log import WireLog

PATH = "/mcp"
_FILES = f"{PATH}/files/"
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


class HttpApp:
    """`own_url` is the address that it listens on."""

    def __init__(self, gateway: Gateway, own_url: str, wire_log: WireLog | None = None) -> None:
        self._gateway, self._own_url, self._wire_log = gateway, own_url, wire_log
        self._caller = gateway.local_caller
        settings = gateway.settings.http
        security = _security(settings, own_url)
        self._security = TransportSecurityMiddleware(security)
        direct = gateway.settings.mode == "direct"
        self._server = McpServer(gateway, self._exchange_for, direct=direct, connected=False)
        self._sessions = StreamableHTTPSessionManager(
            self._server,
            stateless=True,
            security_settings=security,
            max_request_body_size=settings.max_body_bytes,
        )
        self._ready = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._sessions.run():
            self._ready = True
            yield

    def begin_shutdown(self) -> None:
        self._ready = False
        self._server.subscriptions.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = Request(scope, receive), scope["path"]
        response: Response
        # Probes come first: they arrive under a pod's address, which no list of hosts knows.
        if path == "/healthz":
            response = JSONResponse({"status": "ok"})
        elif path == "/readyz":
            ranker = self._gateway.edition.rankers[0].kind
            response = JSONResponse({"ready": self._ready, "ranker": ranker}, 200 if self._ready else 503)
        elif refusal := await self._security.validate_request(request):
            response = refusal
        elif path.rstrip("/") == PATH:
            if self._wire_log:
                receive, send = logged(self._wire_log, receive, send)
            return await self._sessions.handle_request(scope, receive, send)
        elif path.startswith(_FILES):
            response = await serve_file(request, self._files(), path.removeprefix(_FILES))
        else:
            response = PlainTextResponse(f"Not found. MCP is served at {PATH}.\n", 404)
        return await response(scope, receive, send)

    def _exchange_for(self, context: Context) -> Exchange:
        return Exchange(self._caller, self._files())

    def _files(self) -> LinkedFiles:
        edition = self._gateway.edition
        url = edition.settings.http.public_url or self._own_url + PATH
        return LinkedFiles(edition.store, edition.sealer, edition.limits, url)


def _security(settings: HttpSettings, own_url: str) -> TransportSecuritySettings:
    own = urlsplit(own_url)
    # Any port: tunnels and containers change it, and DNS rebinding shows in the name.
    hosts = [
        own.netloc,
        *(spelling for h in (*_LOOPBACK, *settings.allowed_hosts) for spelling in (h, f"{h}:*")),
    ]
    origins = [f"http://{host}:{own.port}" for host in _LOOPBACK] + [
        o.rstrip("/") for o in settings.allowed_origins
    ]
    if settings.public_url:
        public = urlsplit(settings.public_url)
        hosts += [public.netloc, f"{public.netloc}:*"]
        origins.append(f"{public.scheme}://{public.netloc}")
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)
