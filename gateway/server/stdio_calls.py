"""Serves stdio: plain calls by the short way, and everything else through the SDK's loop."""

import asyncio
from collections.abc import Callable
from typing import Any

from mcp.server import CallNext, HandlerResult, ServerRequestContext
from mcp.server.connection import Connection
from mcp.shared.dispatcher import coerce_request_id
from mcp.shared.jsonrpc_dispatcher import cancelled_request_id_from_params
from mcp.types import CONNECTION_CLOSED
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from rushlight.gateway.server.plain_call import Channel, Envelopes, plain_call_in
from rushlight.gateway.server.protocol import McpServer
from rushlight.gateway.server.stdio import StdioStreams
from rushlight.gateway.tools.request import RequestContext


class StdioCalls:
    """Takes no call until the SDK has chosen the era. Progress and questions go out through the SDK."""

    def __init__(
        self, server: McpServer, streams: StdioStreams, context: Callable[[], RequestContext]
    ) -> None:
        self._server, self._streams, self._context = server, streams, context
        self._envelopes = Envelopes(server)
        self._loop = asyncio.get_running_loop()
        self._opened: Connection | None = None
        self._hello: object = None
        self._running: dict[Channel, asyncio.Task[None]] = {}
        self._awaited: dict[int | str, Channel] = {}

    async def serve(self) -> None:
        server, streams = self._server, self._streams
        server.middleware.append(self._observe)
        streams.take = self._take
        try:
            await server.run(streams, streams, server.create_initialization_options())
        finally:
            streams.take = None
            for task in self._running.values():
                task.cancel()
            await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def _observe(self, ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        self._opened = self._opened or ctx.session._connection
        if ctx.method == "notifications/cancelled" and ctx.request_id is None:
            cancelled = cancelled_request_id_from_params(ctx.params)
            if cancelled is not None and (channel := self._awaited.pop(coerce_request_id(cancelled), None)):
                channel.is_cancelled = True
                task = self._running[channel]
                task.cancel()
                # If it has yet to start, it never will, and so cannot clear itself away.
                task.add_done_callback(lambda _: self._running.pop(channel, None))
        return await call_next(ctx)

    def _take(self, message: dict[str, Any]) -> bool:
        opened = self._opened
        if not (opened and opened.initialize_accepted and (call := plain_call_in(message))):
            return False
        if opened.client_params is not self._hello:  # A second handshake may change what the client can do.
            self._hello, self._envelopes = opened.client_params, Envelopes(self._server)
        agreed = None if opened.protocol_version in MODERN_PROTOCOL_VERSIONS else opened
        if not (envelope := self._envelopes.of(call, agreed)):
            return False
        key, channel = coerce_request_id(call.id), Channel(call, envelope, opened.outbound)
        self._awaited[key] = channel
        self._running[channel] = self._loop.create_task(self._answer(key, channel))
        return True

    async def _answer(self, key: int | str, channel: Channel) -> None:
        try:
            reply = await channel.reply(self._context())
        except asyncio.CancelledError:
            if not channel.is_cancelled:
                self._streams.refuse(channel.call.id, CONNECTION_CLOSED, "Connection closed")
            raise
        finally:
            del self._running[channel]
            if self._awaited.get(key) is channel:
                del self._awaited[key]
        if channel.is_cancelled:  # The operation went on regardless, but nobody waits for it.
            return
        if isinstance(reply, bytes):
            self._streams.write(reply, channel.call.id)
        else:
            self._streams.write_message(reply)
