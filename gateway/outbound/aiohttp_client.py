"""Requests over pooled connections."""

import asyncio
import io
import os
import ssl
from contextlib import suppress

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from rushlight.gateway.outbound.compression import ACCEPT_ENCODING, Inflater
from rushlight.gateway.outbound.event_streams import EventStream, Listening
from rushlight.gateway.outbound.http_policy import HttpPolicy, proxy_for
from rushlight.gateway.outbound.messages import (
    CutOff,
    Misconfigured,
    NotSent,
    Request,
    Response,
    body_limit,
)
from rushlight.gateway.system.byte_budget import FREE_BYTES, charge, stop_reading

HEADER_BYTES = 65_536  # aiohttp's 8,190 is less than some real Content-Security-Policy headers.


class _Reply(aiohttp.ClientResponse):
    """Knows how its connection ended. aiohttp takes a reset for the end of a body that has no length."""

    _lost: asyncio.Future[None] | None = None

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        protocol = connection.protocol
        self._lost = None if protocol is None else protocol.closed
        if self._lost:
            self._lost.remove_done_callback(_failed)  # A connection serves many replies.
            self._lost.add_done_callback(_failed)
        await super().start(connection)
        if self.status == 500 and protocol is not None:
            # After an app's exception uvicorn hangs up unannounced, which would lose the next write.
            protocol.force_close()
            if self.closed:  # The body came with the head, so the pool already has the connection.
                protocol.close()
        return self

    @property
    def was_reset(self) -> bool:
        is_framed = (
            "content-length" in self.headers or "chunked" in self.headers.get("transfer-encoding", "").lower()
        )
        return bool(not is_framed and self._lost and self._lost.done() and _failed(self._lost))


def _failed(lost: asyncio.Future[None]) -> bool:
    """Asking also keeps asyncio from logging the exception."""
    return not lost.cancelled() and lost.exception() is not None


class AiohttpTransport:
    """The `Transport` for real networks. It keeps no cookies, and must be made inside the event loop."""

    def __init__(self, policy: HttpPolicy) -> None:
        self._tls, self._connect_seconds = policy.tls, policy.connect_seconds
        self._proxies: dict[str, URL | None] = {}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, connect=policy.connect_seconds),
            headers={"User-Agent": "rushlight", "Accept-Encoding": ACCEPT_ENCODING},
            auto_decompress=False,
            response_class=_Reply,
            max_field_size=HEADER_BYTES,
        )

    async def send(self, request: Request, max_bytes: int) -> Response:
        stop_reading()  # This call may have read an earlier reply, as before a retry.
        scheme, _, authority = request.origin.partition("://")
        path, _, query = request.target.partition("?")
        try:
            reply = await self._session.request(
                request.method,
                URL.build(scheme=scheme, authority=authority, path=path, query_string=query, encoded=True),
                headers=request.headers,
                data=request.body,
                allow_redirects=False,
                proxy=self._proxy(request.origin),
                ssl=self._context() if self._tls else True,
                skip_auto_headers=None if request.method == "GET" else ("Content-Type",),
                middlewares=None if request.repeatable else (self._only_once,),
            )
            try:
                return await _read(reply, body_limit(reply.status, max_bytes), request.listening)
            finally:
                if not reply.closed:
                    reply.release()  # This closes a connection that was not read to its end.
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _failure(error, self._connect_seconds) from None

    async def close(self) -> None:
        await self._session.close()

    async def _only_once(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """When a connection drops, aiohttp repeats a GET, PUT or DELETE, unless the error is not its own."""
        try:
            return await send(request)
        except (aiohttp.ClientError, OSError) as error:
            raise _failure(error, self._connect_seconds) from None

    def _context(self) -> ssl.SSLContext:
        assert self._tls
        try:
            return self._tls.context()
        except (OSError, ValueError) as error:
            raise Misconfigured(
                f"its tls files cannot be used: {getattr(error, 'strerror', 0) or error}"
            ) from None

    def _proxy(self, origin: str) -> URL | None:
        if origin not in self._proxies:
            proxy = proxy_for(origin)
            if proxy and not proxy.startswith(("http://", "https://")):
                raise Misconfigured("the proxy variables name a proxy that is not http:// or https://")
            self._proxies[origin] = URL(proxy) if proxy else None
        return self._proxies[origin]


async def _read(reply: aiohttp.ClientResponse, limit: int, listening: Listening | None) -> Response:
    headers: dict[str, str] = {}
    for name, value in reply.headers.items():
        name = name.lower()
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    content = reply.content
    is_whole = content.is_eof() and "content-length" in headers and "content-encoding" not in headers
    if is_whole and content.total_bytes <= min(limit, FREE_BYTES):  # Most replies come with their head.
        return Response(reply.status, headers, content.read_nowait())
    body = io.BytesIO()  # It grows in place, and gives up its bytes without a copy.
    inflater = None
    events = EventStream.of(listening, headers)
    while chunk := await (_listen(reply, events) if events else content.readany()):
        inflater = inflater or Inflater.of(headers.get("content-encoding", ""))
        for count, piece in enumerate(inflater.feed(chunk) if inflater else (chunk,)):
            if events := events or (None if body.tell() else EventStream.of(listening, headers, piece)):
                events.heard(piece)
            body.write(piece)
            if body.tell() > limit:
                return Response(reply.status, headers, body.getvalue(), complete=False)
            await charge(len(piece), body.tell())
            if count:
                await asyncio.sleep(0)
    if events and chunk is None:
        return Response(reply.status, headers, events.whole_events(body.getvalue()), still_open=True)
    if inflater:
        inflater.finish()
    elif body.tell() and isinstance(reply, _Reply) and reply.was_reset:
        raise CutOff("the connection was reset in the middle of its answer")
    return Response(reply.status, headers, body.getvalue())


async def _listen(reply: aiohttp.ClientResponse, events: EventStream) -> bytes | None:
    """None once it is time to stop."""
    with suppress(TimeoutError):
        if asyncio.get_running_loop().time() < events.stop_at or reply.content.is_eof():
            async with asyncio.timeout_at(events.stop_at):
                return await reply.content.readany()
    return None


def _failure(error: Exception, connect_seconds: float) -> NotSent | CutOff:
    """In words of our own, because aiohttp's quote the URL, whose query may hold a key."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "it is not valid")
            return Misconfigured(f"its certificate is not trusted ({reason}); tls.ca names a private CA")
        case aiohttp.ClientSSLError():
            return Misconfigured(
                f"the TLS handshake failed ({getattr(error.os_error, 'reason', 'no reason given')})"
            )
        case aiohttp.ClientProxyConnectionError():
            return NotSent("the proxy cannot be reached")
        case aiohttp.ClientHttpProxyError():
            return (NotSent if error.status >= 500 else Misconfigured)(f"the proxy answered {error.status}")
        case aiohttp.ClientConnectorDNSError():
            return NotSent("its host name was not found")
        case aiohttp.ClientConnectorError():
            return NotSent(os.strerror(error.errno).lower() if error.errno else "no connection could be made")
        case aiohttp.ConnectionTimeoutError():
            return NotSent(f"no connection within {connect_seconds:g} s")
        case aiohttp.ClientResponseError():
            return CutOff("its answer was not valid HTTP")
        case aiohttp.ClientPayloadError():
            return CutOff("its answer was incomplete or damaged")
        case ValueError():
            return Misconfigured("its address, its proxy or one of its headers is not valid")
        case _:
            return CutOff("the connection closed before it answered")
