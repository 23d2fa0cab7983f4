"""A plain call over HTTP, if it wants no progress. Any other request goes to the SDK's transport."""

import asyncio
from collections.abc import Mapping
from contextvars import copy_context
from typing import Any

from mcp import types
from mcp.server._streamable_http_modern import _is_handler_error
from mcp.server.streamable_http import check_accept_headers
from mcp.shared.inbound import (
    ERROR_CODE_HTTP_STATUS,
    InboundLadderRejection,
    InboundModernRoute,
    classify_inbound_request,
    find_duplicated_routing_header,
)
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from rushlight.gateway.server.exact_json import restore_decimals
from rushlight.gateway.server.http.accept import BOTH, event_of
from rushlight.gateway.server.plain_call import METHOD, Channel, Envelopes, PlainCall, plain_call_in
from rushlight.gateway.server.protocol import McpServer
from rushlight.gateway.system.deadlines import Deadline, alarms
from rushlight.gateway.tools.request import RequestContext

_WATCH_AFTER_SECONDS = 0.02  # Most calls are over by then, and never pay for a task that awaits a disconnect.
_PING_SECONDS = 15  # Proxies drop a silent response, so a long call becomes an event stream with comments.
_EVENTS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
]


def _status_of(reply: types.JSONRPCError, call: PlainCall, revision: str) -> int:
    """The SDK's transport decides, so that both ways give one answer."""
    if revision in HANDSHAKE_PROTOCOL_VERSIONS:
        return 200
    params = {"name": call.params.name, "_meta": call.params.meta}
    request = types.JSONRPCRequest(jsonrpc="2.0", id=call.id, method=METHOD, params=params)
    route = InboundModernRoute(protocol_version=revision, client_info=None, client_capabilities=None)
    return (
        200 if _is_handler_error(reply, request, route) else ERROR_CODE_HTTP_STATUS.get(reply.error.code, 200)
    )


class _KeepAlive:
    """Watches over a call that takes a while: ends it if the client leaves, and keeps the line alive."""

    def __init__(self, receive: Receive, send: Send, deadline: Deadline) -> None:
        self.streaming = False
        self._receive, self._send, self._deadline = receive, send, deadline
        self._watching: asyncio.Task[None] | None = None
        self._context = copy_context()  # A host's middleware may read its variables in `receive` and `send`.
        self._alarms = alarms()
        self.when = self._alarms.loop.time() + _WATCH_AFTER_SECONDS
        self._alarms.set(self)

    def end(self) -> None:
        self._alarms.discard(self)
        if self._watching:
            self._watching.cancel()

    def ring(self) -> None:
        self._watching = asyncio.create_task(self._watch(), context=self._context)

    async def _watch(self) -> None:
        while True:
            try:
                async with asyncio.timeout(_PING_SECONDS):
                    while (await self._receive())["type"] != "http.disconnect":
                        pass
                return self._deadline.end_by(0)
            except TimeoutError:
                if not self.streaming:
                    self.streaming = True
                    await self._send({"type": "http.response.start", "status": 200, "headers": _EVENTS})
                await self._send({"type": "http.response.body", "body": b": ping\r\n\r\n", "more_body": True})


class FastPath:
    """`names` are the tools that may take this way: none of them has an `x-mcp-header` to check."""

    def __init__(self, server: McpServer, names: frozenset[str], stateless: bool) -> None:
        self._envelopes, self._names, self._stateless = Envelopes(server), names, stateless

    def channel_for(self, message: Any, headers: Mapping[str, str], scope: Scope) -> Channel | None:
        """None unless `message`, the decoded body of a POST, can be answered here."""
        if not (
            headers.get("content-type") == "application/json"
            and (headers.get("accept") == BOTH or all(check_accept_headers(Request(scope))))
            and (call := plain_call_in(message))
            and call.params.name in self._names
            and "progressToken" not in call.params.meta
        ):
            return None
        revision = headers.get("mcp-protocol-version")
        if revision in HANDSHAKE_PROTOCOL_VERSIONS:
            envelope = self._envelopes.of(call, revision) if self._stateless else None
        elif isinstance(classify_inbound_request(message, headers=headers), InboundLadderRejection) or (
            len(headers) < len(scope["headers"])
            and find_duplicated_routing_header(Headers(scope=scope).items())
        ):
            return None
        else:
            envelope = self._envelopes.of(call, None)
        return Channel(call, envelope) if envelope else None


async def answer(channel: Channel, context: RequestContext, receive: Receive, send: Send) -> None:
    """Sends the whole HTTP response."""
    status, deadline = 200, Deadline()
    keep_alive = _KeepAlive(receive, send, deadline)
    try:
        with deadline:
            body = await channel.reply(context)
    except TimeoutError:
        status, body = 400, b""  # Nobody is there, but a server expects some response.
    finally:
        keep_alive.end()
    if not isinstance(body, bytes):
        status = _status_of(body, channel.call, channel.envelope.abilities.revision)
        body = restore_decimals(body.model_dump_json(exclude_none=True).encode())
    if keep_alive.streaming:
        body = event_of(body)
    else:
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
