"""Running a gateway as this process's whole job: over stdio, or over HTTP."""

import asyncio
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rushlight.gateway.config.settings import Settings
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.server.listener import listen, url_of
from rushlight.gateway.server.process import run, start
from rushlight.gateway.server.shutdown import ANSWER_SECONDS
from rushlight.gateway.server.stdio import StdioStreams
from rushlight.gateway.server.wire_log import WireLog
from rushlight.gateway.system.logs import ensure_logging
from rushlight.gateway.tools.request import RequestContext

if TYPE_CHECKING:
    from rushlight.gateway.server.protocol import McpServer

_PIPED_START_SECONDS = 5  # Input that ended with requests in it came from a script, which wants answers.


def serve(gateway: Gateway, *, wire_log: str | Path | None = None) -> None:
    """Serve over stdio until the input ends."""
    with _logs(wire_log) as log:
        run(_serve(gateway, StdioStreams(gateway.settings.limits.message_bytes, log)))


def stream(
    gateway: Gateway, *, host: str = "127.0.0.1", port: int = 8080, wire_log: str | Path | None = None
) -> None:
    """Serve Streamable HTTP at `/mcp` until SIGTERM or Ctrl-C."""
    with listen_for(gateway.settings, host, port) as listener:
        stream_on(gateway, listener, wire_log)


def listen_for(settings: Settings, host: str, port: int) -> socket.socket:
    """As `listen`, allowing an address beyond loopback only if `[auth]` makes HTTP callers authenticate."""
    return listen(host, port, authenticated=bool(settings.auth and settings.auth.guards_http))


def stream_on(gateway: Gateway, listener: socket.socket, wire_log: str | Path | None = None) -> None:
    """As `stream`, on a socket that is already bound, such as the one that workers share."""

    async def main() -> None:
        try:
            await start(gateway, "rushlight.gateway.server.http.uvicorn_server")
            from rushlight.gateway.server.http.uvicorn_server import serve_http

            await serve_http(gateway, listener, url_of(listener), log)
        finally:
            await gateway.close()

    with _logs(wire_log) as log, suppress(KeyboardInterrupt):
        run(main())


@contextmanager
def _logs(wire_log: str | Path | None) -> Iterator[WireLog | None]:
    ensure_logging()
    log = WireLog(Path(wire_log)) if wire_log else None
    try:
        yield log
    finally:
        if log:
            log.close()


async def _serve(gateway: Gateway, streams: StdioStreams) -> None:
    started = asyncio.Event()
    server: McpServer | None = None

    async def answer_requests() -> None:
        nonlocal server
        await start(gateway, "rushlight.gateway.server.protocol")
        from rushlight.gateway.server.protocol import McpServer
        from rushlight.gateway.server.stdio_calls import StdioCalls

        def context() -> RequestContext:
            return RequestContext(gateway.local_caller, gateway.files)

        direct = gateway.settings.mode == "direct"
        server = McpServer(gateway, lambda _: context(), direct=direct, connected=True)
        started.set()
        await StdioCalls(server, streams, context).serve()

    async def wait_for_the_end() -> None:
        await streams.pipes.ended.wait()
        if streams.has_requests:
            with suppress(TimeoutError):
                await asyncio.wait_for(started.wait(), _PIPED_START_SECONDS)
            await streams.last_answers()

    await streams.pipes.open()
    serving, ending = asyncio.create_task(answer_requests()), asyncio.create_task(wait_for_the_end())
    with suppress(NotImplementedError, RuntimeError, ValueError):  # Windows, or not the main thread.
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, ending.cancel)
    try:
        await asyncio.wait([serving, ending], return_when=asyncio.FIRST_COMPLETED)
        if server and not serving.done():
            server.subscriptions.close()
            server.calls.cut_off_in(0)
            await streams.last_answers(ANSWER_SECONDS)
        serving.cancel()
        with suppress(asyncio.CancelledError):
            await serving
    finally:
        ending.cancel()
        await gateway.close()
        await streams.pipes.close()
