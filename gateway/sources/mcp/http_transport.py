"""Streamable HTTP to an upstream, on the SDK's transport."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from http.cookiejar import DefaultCookiePolicy
from typing import Any
from weakref import WeakValueDictionary

import httpx2
from mcp import types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.inbound import encode_header_value, mcp_param_headers, x_mcp_header_map
from mcp.shared.message import ClientMessageMetadata, SessionMessage

from rushlight.catalogue.operation import JsonObject
from rushlight.gateway.outbound import httpx_client
from rushlight.gateway.outbound.http_policy import HttpPolicy
from rushlight.gateway.sources.mcp.oauth.httpx_auth import LoginRequired, UpstreamAuth
from rushlight.gateway.sources.mcp.settings import McpSettings
from rushlight.gateway.sources.mcp.transport import (
    ConnectionLost,
    SessionExpired,
    UpstreamError,
    UpstreamTransport,
    session_is_lost,
)

_NOTICE_SECONDS = 5  # The SDK sends nothing else while a notification or an answer awaits its 202.
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.LocalProtocolError)


class _TooLarge(httpx2.RequestError):
    """Of the kind that the SDK blames on one request, and not on the connection."""


@dataclass(slots=True, weakref_slot=True)
class _Post:
    request_id: Any
    status: int = 0
    had_session: bool = False
    cancelled: bool = False
    _timer: asyncio.Timeout | None = None

    def cancel(self) -> None:
        self.cancelled = True
        if self._timer:
            self._timer.reschedule(0)

    @asynccontextmanager
    async def waiting(self, seconds: float | None = None) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(0 if self.cancelled else seconds) as self._timer:
                yield
        except TimeoutError:
            raise httpx2.ReadTimeout("no answer in time") from None
        finally:
            self._timer = None


_post: ContextVar[_Post | None] = ContextVar("post", default=None)
"""The SDK handles a POST in its sender's context, which tells on whose stream a message came."""


class _Client(httpx2.AsyncClient):
    """Ends the POSTs that the SDK would hold for ever: a server need not answer a cancelled request."""

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        post = _post.get() or _Post(None)
        is_notice = post.request_id is None and request.method == "POST"
        async with post.waiting(_NOTICE_SECONDS if is_notice else None):
            return await super().send(request, **options)


class HttpTransport(UpstreamTransport):
    """`max_bytes` limits each reply or event. Cookies are kept only if each caller has its own session."""

    def __init__(
        self, source: str, settings: McpSettings, max_bytes: int, headers: Mapping[str, str]
    ) -> None:
        self._source, self._settings, self._max_bytes = source, settings, max_bytes
        self._headers = dict(headers)
        self._outbox: asyncio.Queue[tuple[JsonObject, Mapping[str, str]]] = asyncio.Queue()
        self._unsent: set[Any] = set()

    async def run(self, ready: Callable[[], None]) -> str:
        url = str(self._settings.mcp)
        try:
            async with (
                self._client(url) as client,
                streamable_http_client(
                    url,
                    http_client=client,
                    max_sse_event_size=self._max_bytes,
                    keep_open_on_network_error=True,
                ) as (incoming, outgoing),
            ):
                writing = asyncio.create_task(self._write(outgoing))
                try:
                    ready()
                    async for item in incoming:
                        if isinstance(item, SessionMessage):
                            context = getattr(incoming, "last_context", None)
                            self._deliver(item, context and context.get(_post))
                finally:
                    writing.cancel()
        except Exception as error:
            raise _connection_lost(error) from error
        return "the connection closed"

    def send(self, message: JsonObject, headers: Mapping[str, str]) -> None:
        if (cancelled := _cancelled_by(message)) in self._unsent:
            self._unsent.remove(cancelled)  # Else a backlog would feed on its own timeouts.
            return
        if _is_request(message):
            self._unsent.add(message["id"])
        self._outbox.put_nowait((message, headers))

    def routing_headers(self, method: str, params: JsonObject, schema: JsonObject) -> dict[str, str]:
        if method != "tools/call":
            return {"mcp-method": method}
        named = {"mcp-method": method, "mcp-name": encode_header_value(params["name"])}
        return named | mcp_param_headers(x_mcp_header_map(schema), params["arguments"])

    def _client(self, url: str) -> _Client:
        settings = self._settings
        has_credential = settings.oauth is None and "authorization" in map(str.lower, settings.headers)
        client = _Client(
            auth=None if has_credential else UpstreamAuth(self._source, url, settings.oauth),
            headers=self._headers,
            **httpx_client.options(HttpPolicy()),
            event_hooks={"request": [self._add_headers], "response": [self._note_status, self._bound]},
        )
        if not settings.per_caller:  # One caller's cookie must not go out with another's call.
            client.cookies.jar.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        return client

    def _is_ours(self, request: httpx2.Request) -> bool:
        """Signing in goes through the same client, to other hosts."""
        return request.url.netloc == httpx2.URL(str(self._settings.mcp)).netloc

    async def _add_headers(self, request: httpx2.Request) -> None:
        if self._is_ours(request):
            for name, value in self._settings.headers.items():
                request.headers.setdefault(name, value.reveal())

    async def _note_status(self, response: httpx2.Response) -> None:
        request = response.request
        if (post := _post.get()) and request.method == "POST" and self._is_ours(request):
            post.status, post.had_session = response.status_code, "mcp-session-id" in request.headers

    async def _bound(self, response: httpx2.Response) -> None:
        """The SDK limits an event, but reads a plain reply whole, and waits for either without end."""
        decoded, limit, post = response.aiter_bytes, self._max_bytes, _post.get() or _Post(None)
        is_plain = not response.headers.get("content-type", "").lower().startswith("text/event-stream")

        async def bounded(chunk_size: int | None = None) -> AsyncGenerator[bytes, None]:
            size = 0
            async with aclosing(decoded(chunk_size)) as chunks:
                while True:
                    async with post.waiting():
                        if (chunk := await anext(chunks, None)) is None:
                            return
                    if is_plain and (size := size + len(chunk)) > limit:
                        raise _TooLarge(f"The server's reply is over {limit:,} bytes. The call may have run.")
                    yield chunk

        response.aiter_bytes = bounded  # type: ignore[method-assign]

    async def _write(self, outgoing: Any) -> None:
        posts: WeakValueDictionary[Any, _Post] = WeakValueDictionary()  # Each lives as long as its task.
        while True:
            message, headers = await self._outbox.get()
            post = _Post(message["id"]) if _is_request(message) else None
            if post:
                if post.request_id not in self._unsent:
                    continue
                self._unsent.remove(post.request_id)
                posts[post.request_id] = post
            _post.set(post)
            typed = types.jsonrpc_message_adapter.validate_python(message)
            await outgoing.send(SessionMessage(typed, ClientMessageMetadata(headers=dict(headers))))
            if cancelled := posts.pop(_cancelled_by(message), None):
                cancelled.cancel()

    def _deliver(self, item: SessionMessage, post: _Post | None) -> None:
        message = item.message
        if post and isinstance(message, types.JSONRPCError):
            if not post.cancelled:  # Letting go of a call does not show that it has stopped.
                cause = getattr(item.metadata, "cause", None)
                self.fail(post.request_id, _failure(message.error, cause, post))
        else:
            plain = message.model_dump(by_alias=True, exclude_unset=True)
            self.receive(plain, post.request_id if post else None)


def _is_request(message: JsonObject) -> bool:
    return "id" in message and "method" in message


def _cancelled_by(message: JsonObject) -> Any:
    return message["params"]["requestId"] if message.get("method") == "notifications/cancelled" else None


def _failure(error: types.ErrorData, cause: Exception | None, post: _Post) -> Exception:
    if cause:
        lost = _connection_lost(cause)
        lost.sent |= 200 <= post.status < 300  # What failed to connect was the resumption of its stream.
        return lost
    if post.had_session and session_is_lost(post.status, error.message):
        return SessionExpired()
    if post.status >= 400:
        return UpstreamError(f"HTTP {post.status}: {error.message}", error.code, post.status)
    if error.code == types.CONNECTION_CLOSED and error.message.startswith("SSE stream"):
        return ConnectionLost(error.message)
    return UpstreamError(error.message, error.code)


def _connection_lost(error: BaseException) -> ConnectionLost:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    for suspect in (error, error.__cause__):
        if isinstance(suspect, LoginRequired):
            return ConnectionLost(str(suspect), sent=False, advice=str(suspect))
    if isinstance(error, _TooLarge):
        return ConnectionLost(str(error), advice=str(error))
    # The text of this one quotes the header that is at fault.
    detail = "a header cannot be sent" if isinstance(error, httpx2.LocalProtocolError) else error
    return ConnectionLost(f"{type(error).__name__}: {detail}", sent=not isinstance(error, _NEVER_SENT))
