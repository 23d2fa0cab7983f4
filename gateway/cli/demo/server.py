"""The shop's API on a loopback port."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from rushlight.gateway.cli.demo.routes import document
from rushlight.gateway.cli.demo.shop import INFO, Shop
from rushlight.gateway.server.listener import listen, url_of
from rushlight.gateway.server.loopback_server import LoopbackServer

SOURCE = "shop"


@contextmanager
def shop_source() -> Iterator[dict[str, str]]:
    """Opens a fresh shop, and gives its source table: `Gateway({SOURCE: table})`."""
    routes = Shop().routes()
    app = Starlette(routes=[Route(route.path, route.answer, methods=[route.method]) for route in routes])
    app.routes.append(Route(f"/{SOURCE}.json", JSONResponse(document(INFO, routes))))
    server = LoopbackServer(app)
    with listen("127.0.0.1", 0) as listener:
        url = url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield {"openapi": f"{url}/{SOURCE}.json", "base_url": url}
        finally:
            server.should_exit = True
            thread.join()
