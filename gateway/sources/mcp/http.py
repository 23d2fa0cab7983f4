"""Streamable HTTP as a link, on the SDK's transport."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass
from http.cookiejar import DefaultCookiePolicy
from typing import Any

import httpx2
from mcp import types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.inbound import encode_header_value, mcp_param_headers, x_mcp_header_map
from mcp.shared.message import ClientMessageMetadata, SessionMessage

from rushlight.catalogue.operation import JsonObject
from rushlight.gateway.sources.mcp.link import Broken, Link, Refused, SessionExpired, session_is_lost
from rushlight.gateway.sources.mcp.oauth import LoginRequired, http_auth
from rushlight.gateway.sources.mcp.settings import McpSettings

_CONNECT_SECONDS = 10
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.LocalProtocolError)


class _TooLarge(httpx2.RequestError):
    """Of the kind that the SDK blames on one request, and not on the connection."""


@dataclass(slots=True)
class _Post:
    request_id: Any
    status: int = 0
    had_session: bool = False


_post: ContextVar[_Post | None] = ContextVar("post", default=None)
"""The SDK handles a POST in its sender's context, which tells on whose stream a message came."""


class HttpLink(Link):
    def __init__(
        self, source: str, settings: McpSettings, max_bytes: int, headers: Mapping[str, str]
    ) -> None:
        self._source, self._settings, self._max_bytes = source, settings, max_bytes
        self._headers = dict(headers)
        self._outbox: asyncio.Queue[tuple[JsonObject, Mapping[str, str]]] = asyncio.Queue()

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
            raise _broken(error) from error
        return "the connection closed"

    def send(self, message: JsonObject, headers: Mapping[str, str]) -> None:
        self._outbox.put_nowait((message, headers))

    def routing_headers(self, method: str, params: JsonObject, schema: JsonObject) -> dict[str, str]:
        if method != "tools/call":
            return {"mcp-method": method}
        named = {"mcp-method": method, "mcp-name": encode_header_value(params["name"])}
        return named | mcp_param_headers(x_mcp_header_map(schema), params["arguments"])

    def _client(self, url: str) -> httpx2.AsyncClient:
        settings = self._settings
        has_credential = settings.oauth is None and "authorization" in map(str.lower, settings.headers)
        client = httpx2.AsyncClient(
            auth=None if has_credential else http_auth(self._source, url, settings.oauth),
            headers=self._headers,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None),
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
        """The SDK limits an event, but reads a plain reply whole."""
        decoded, limit = response.aiter_bytes, self._max_bytes

        async def bounded(chunk_size: int | None = None) -> AsyncGenerator[bytes, None]:
            size = 0
            async with aclosing(decoded(chunk_size)) as chunks:
                async for chunk in chunks:
                    if (size := size + len(chunk)) > limit:
                        raise _TooLarge(f"The server's reply is over {limit:,} bytes. The call may have run.")
                    yield chunk

        if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            response.aiter_bytes = bounded  # type: ignore[method-assign]

    async def _write(self, outgoing: Any) -> None:
        while True:
            message, headers = await self._outbox.get()
            _post.set(_Post(message["id"]) if "id" in message and "method" in message else None)
            typed = types.jsonrpc_message_adapter.validate_python(message)
            await outgoing.send(SessionMessage(typed, ClientMessageMetadata(headers=dict(headers))))

    def _deliver(self, item: SessionMessage, post: _Post | None) -> None:
        message = item.message
        if post and isinstance(message, types.JSONRPCError):
            self.fail(post.request_id, _failure(message.error, getattr(item.metadata, "cause", None), post))
        else:
            plain = message.model_dump(by_alias=True, exclude_unset=True)
            self.receive(plain, post.request_id if post else None)


def _failure(error: types.ErrorData, cause: Exception | None, post: _Post) -> Exception:
    if cause:
        broken = _broken(cause)
        broken.sent |= 200 <= post.status < 300  # What failed to connect was the resumption of its stream.
        return broken
    if post.had_session and session_is_lost(post.status, error.message):
        return SessionExpired()
    if post.status >= 400:
        return Refused(f"HTTP {post.status}: {error.message}", error.code, post.status)
    if error.code == types.CONNECTION_CLOSED and error.message.startswith("SSE stream"):
        return Broken(error.message)
    return Refused(error.message, error.code)


def _broken(error: BaseException) -> Broken:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    for suspect in (error, error.__cause__):
        if isinstance(suspect, LoginRequired):
            return Broken(str(suspect), sent=False, advice=str(suspect))
    if isinstance(error, _TooLarge):
        return Broken(str(error), advice=str(error))
    # The text of this one quotes the header that is at fault.
    detail = "a header cannot be sent" if isinstance(error, httpx2.LocalProtocolError) else error
    return Broken(f"{type(error).__name__}: {detail}", sent=not isinstance(error, _NEVER_SENT))
