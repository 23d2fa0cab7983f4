"""An API that answers every request at once, with a record that names the path. Prints its URL."""

import asyncio
import socket

from aiohttp import web


async def answer(request: web.BaseRequest) -> web.Response:
    await request.read()
    return web.json_response({"id": request.path, "created_at": "2025-01-01T00:00:00Z"})


async def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    await web.SockSite(runner, listener).start()
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
