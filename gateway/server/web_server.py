"""The ASGI app on uvicorn."""

import logging
import math
import socket
from types import FrameType

import uvicorn

from rushlight.gateway.gateway import Gateway
from rushlight.gateway.server.http import PATH, HttpApp
from rushlight.gateway.server.wire_log import WireLog

logger = logging.getLogger("rushlight")

_KEEP_ALIVE_SECONDS = 75  # Longer than load balancers keep theirs, so that they close first.


class _WebServer(uvicorn.Server):
    def __init__(self, app: HttpApp, shutdown_seconds: float) -> None:
        config = uvicorn.Config(
            app,
            http="httptools",
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            access_log=False,  # A signed URL is a credential.
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=math.ceil(shutdown_seconds),
        )
        super().__init__(config)
        self._app = app

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # uvicorn's own raises the signal again afterwards, which would skip closing the sources.
        self.force_exit, self.should_exit = self.should_exit, True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.begin_shutdown()
        await super().shutdown(sockets)


async def serve_http(gateway: Gateway, listener: socket.socket, url: str, wire_log: WireLog | None) -> None:
    app = HttpApp(gateway, url, wire_log)
    async with app.running():
        logger.info("Serving %s operations at %s%s", f"{len(gateway.edition.catalogue):,}", url, PATH)
        await _WebServer(app, gateway.settings.http.shutdown_seconds).serve([listener])
