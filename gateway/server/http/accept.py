"""Serves a client that accepts only JSON or only events, where the protocol demands both."""

import re

from mcp.server.streamable_http import check_accept_headers
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Message, Scope, Send

from rushlight.gateway.server.http_scope import JSON_ONLY, set_header

JSON, EVENTS = "application/json", "text/event-stream"
BOTH = f"{JSON}, {EVENTS}"
CANCELLED = "rushlight.cancelled"
"""A key of the message that ends a reply, true if the client itself asked for that."""

_ANSWER = re.compile(rb'^data: (?!\{(?:"jsonrpc":"2\.0",)?"method")([^\r\n]+)', re.M)
_OWN_HEADERS = (b"content-type", b"content-length", b"cache-control", b"connection")


def event_of(message: bytes) -> bytes:
    """A JSON-RPC message as a server-sent event."""
    return b"event: message\r\ndata: %b\r\n\r\n" % message


def accepting_both(scope: Scope, headers: dict[str, str], send: Send) -> Send:
    """Rewrites `Accept`, and gives the `send` that turns a reply into what the client takes."""
    if (accept := headers.get("accept", "")) == BOTH:
        return send
    takes_json, takes_events = check_accept_headers(Request(scope)) if accept else (True, False)
    if takes_json == takes_events:
        return send
    set_header(scope, headers, "accept", BOTH)
    if takes_json:
        scope[JSON_ONLY] = True
    return _Converter(send, EVENTS if takes_json else JSON)


class _Converter:
    """A successful reply of the `unwanted` type is held back until its end. Each message is sent whole."""

    def __init__(self, send: Send, unwanted: str) -> None:
        self._send, self._unwanted = send, unwanted
        self._start: Message | None = None
        self._last = b""

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start" and message["status"] == 200:
            content_type = MutableHeaders(scope=message).get("content-type", "")
            self._start = message if content_type.startswith(self._unwanted) else None
        if self._start is None:
            return await self._send(message)
        if message is not self._start:
            body = message.get("body", b"")
            self._last = (
                [self._last, *_ANSWER.findall(body)][-1] if self._unwanted == EVENTS else self._last + body
            )
            if not message.get("more_body"):
                response = self._converted(self._start, was_cancelled=message.get(CANCELLED, False))
                await self._send(
                    {**self._start} | {"status": response.status_code, "headers": response.raw_headers}
                )
                await self._send({"type": "http.response.body", "body": response.body})
        return None

    def _converted(self, start: Message, *, was_cancelled: bool) -> Response:
        if self._unwanted == JSON:
            response = Response(event_of(self._last), media_type=EVENTS)
        elif self._last:
            response = Response(self._last, media_type=JSON)
        elif was_cancelled:
            response = Response(status_code=202)
        else:
            response = PlainTextResponse("The request ended without an answer.\n", 500)
        response.raw_headers += [pair for pair in start["headers"] if pair[0].lower() not in _OWN_HEADERS]
        return response
