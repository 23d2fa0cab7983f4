"""Streamable HTTP to an upstream. The SDK's transport rounds numbers, and parses a reply in one step."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import aclosing, suppress
from functools import partial
from http.cookiejar import DefaultCookiePolicy
from typing import Any

import httpx2
from mcp.shared.inbound import encode_header_value, mcp_param_headers, x_mcp_header_map

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import encode_json
from rushlight.gateway.outbound import httpx_client
from rushlight.gateway.outbound.http_policy import HttpPolicy
from rushlight.gateway.outbound.redirects import MAX_REDIRECTS
from rushlight.gateway.sources.mcp.http_replies import (
    NEVER_SENT,
    POST_HEADERS,
    SESSION_HEADER,
    SESSION_UNKNOWN,
    VERSION_HEADER,
    NotJsonRpc,
    StreamPosition,
    TooLarge,
    read_error,
    read_messages,
    session_is_lost,
)
from rushlight.gateway.sources.mcp.oauth.httpx_auth import LoginRequired, UpstreamAuth
from rushlight.gateway.sources.mcp.settings import McpSettings
from rushlight.gateway.sources.mcp.transport import (
    MODERN,
    ConnectionLost,
    SessionExpired,
    UpstreamError,
    UpstreamTransport,
)
from rushlight.gateway.system.byte_budget import stop_reading
from rushlight.gateway.system.tasks import Tasks

logger = logging.getLogger("rushlight")

_NOTICE_SECONDS = 5  # Nothing else is sent while a notification or an answer awaits its 202.
_LINGER_SECONDS = 1  # After the answer: a stream that ends by itself leaves its connection for the next call.
_REOPENINGS = 2  # Failed attempts in a row at an event stream.


class HttpTransport(UpstreamTransport):
    """`max_bytes` limits each reply or event. Cookies are kept only on one caller's own connection."""

    def __init__(
        self, source: str, settings: McpSettings, max_bytes: int, headers: Mapping[str, str], *, is_own: bool
    ) -> None:
        self._source, self._settings, self._max_bytes = source, settings, max_bytes
        self._url, self._headers = str(settings.mcp), headers
        has_credential = settings.oauth is None and "authorization" in map(str.lower, settings.headers)
        auth = None if has_credential else UpstreamAuth(source, self._url, settings.oauth)
        self._client = httpx_client.new_client(HttpPolicy(), auth)
        if not is_own:  # One caller's cookie must not go out with another's call.
            self._client.cookies.jar.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        self._session: dict[str, str] = {}
        self._tasks = Tasks()
        self._requests: dict[Any, asyncio.Task[None]] = {}
        self._unsent: set[Any] = set()
        self._last_notice: asyncio.Task[None] | None = None

    @property
    def keeps_state(self) -> bool:
        return SESSION_HEADER in self._session

    async def run(self, ready: Callable[[], None]) -> str:
        async with self._client:
            try:
                ready()
                return await asyncio.Future[str]()  # A failure ends one request, never the others.
            finally:
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*self._tasks, return_exceptions=True)
                await self._end_session()

    def send(self, message: JsonObject, headers: Mapping[str, str]) -> None:
        method = message.get("method")
        if method and "id" in message:
            number = message["id"]
            self._unsent.add(number)
            task = self._requests[number] = self._tasks.spawn(
                self._request(message, headers, self._last_notice)
            )
            task.add_done_callback(partial(self._forget, number))
            return
        if method == "notifications/cancelled":
            number = message["params"]["requestId"]
            if number in self._requests:
                self._requests[number].cancel()  # A server need not answer a cancelled request.
            if number in self._unsent or headers.get(VERSION_HEADER) == MODERN:
                return  # In that era, hanging up is the signal.
        self._last_notice = self._tasks.spawn(self._notify(message, headers, self._last_notice))
        if method == "notifications/initialized" and self.keeps_state:
            self._session[VERSION_HEADER] = headers[VERSION_HEADER]
            self._tasks.spawn(self._listen(self._last_notice))

    def routing_headers(self, method: str, params: JsonObject, schema: JsonObject) -> dict[str, str]:
        if method != "tools/call":
            return {"mcp-method": method}
        named = {"mcp-method": method, "mcp-name": encode_header_value(params["name"])}
        return named | mcp_param_headers(x_mcp_header_map(schema), params["arguments"])

    def _forget(self, number: Any, task: asyncio.Task[None]) -> None:
        del self._requests[number]
        self._unsent.discard(number)

    async def _request(
        self, message: JsonObject, headers: Mapping[str, str], notice: asyncio.Task[None] | None
    ) -> None:
        number = message["id"]
        await _after(notice)
        self._unsent.remove(number)
        try:
            response = await self._open("POST", headers, message)
            if not response.is_success:
                raise await self._refusal(response, headers)
            if message["method"] == "initialize" and response.headers.get(SESSION_HEADER):
                self._session = {SESSION_HEADER: response.headers[SESSION_HEADER]}
            await self._await_answer(response, number, headers)
        except Exception as error:
            self.fail(number, _failure(error))

    async def _refusal(self, response: httpx2.Response, headers: Mapping[str, str]) -> Exception:
        status, error = response.status_code, await read_error(response) or {}
        if await session_is_lost(response, partial(self._open, "POST", headers)):
            return SessionExpired(sent=status != SESSION_UNKNOWN)
        text = error.get("message") or httpx2.codes.get_reason_phrase(status)
        if response.next_request:
            target = response.next_request.url.copy_with(userinfo=b"", query=None, fragment=None)
            text = f"the redirect to {target} is not followed; if that is the server, use its URL"
        return UpstreamError(f"HTTP {status}: {text}", error.get("code"), status)

    async def _await_answer(self, response: httpx2.Response, number: Any, headers: Mapping[str, str]) -> None:
        """A stream that breaks off is taken up again, if its events have ids. The request is not repeated."""
        if response.status_code == httpx2.codes.ACCEPTED:
            await response.aclose()
            raise UpstreamError("The server accepted the request with HTTP 202, and gave no answer.")
        position = StreamPosition()
        while not await self._relay(response, number, position):
            if not position.event_id or not (resumed := await self._reopen(headers, position)):
                raise ConnectionLost("its reply ended without an answer")
            response = resumed

    async def _relay(self, response: httpx2.Response, number: Any, position: StreamPosition) -> bool:
        """Passes on its messages, and says whether one of them answered the request `number`."""
        answered = False
        with suppress(TimeoutError, httpx2.TransportError):
            async with (
                asyncio.timeout(None) as lingering,
                aclosing(read_messages(response, self._max_bytes, position)) as messages,
            ):
                async for message in messages:
                    if number is not None and "method" not in message:
                        answered, message = True, message | {"id": number}  # An error's id may be null.
                        lingering.reschedule(asyncio.get_running_loop().time() + _LINGER_SECONDS)
                    if not answered:
                        stop_reading()  # The answer may be long in coming.
                    self.receive(message, number)
        return answered

    async def _reopen(self, headers: Mapping[str, str], position: StreamPosition) -> httpx2.Response | None:
        for _ in range(_REOPENINGS):
            await asyncio.sleep(position.retry_seconds)
            if response := await self._open_stream(headers, position):
                return response
        return None

    async def _open_stream(
        self, headers: Mapping[str, str], position: StreamPosition
    ) -> httpx2.Response | None:
        # A failure to connect here must not pass for the request's own, which was sent.
        with suppress(Exception):
            since = {"last-event-id": position.event_id.decode()} if position.event_id else {}
            response = await self._open("GET", {**headers, **since, "accept": "text/event-stream"})
            if response.is_success and "event-stream" in response.headers.get("content-type", "").lower():
                return response
            await response.aclose()
        return None

    async def _listen(self, handshake: asyncio.Task[None]) -> None:
        """Relays what the server says outside any request, if it offers a stream for that."""
        await _after(handshake)
        position = StreamPosition()
        response = await self._open_stream({}, position) or await self._reopen({}, position)
        while response:
            with suppress(Exception):
                await self._relay(response, None, position)
            response = await self._reopen({}, position)

    async def _notify(
        self, message: JsonObject, headers: Mapping[str, str], earlier: asyncio.Task[None] | None
    ) -> None:
        try:
            async with asyncio.timeout(_NOTICE_SECONDS):
                await _after(earlier)
                await read_error(await self._open("POST", headers, message))
        except Exception as error:
            logger.debug("Source %s did not take a notification: %s", self._source, _failure(error))

    async def _end_session(self) -> None:
        if self.keeps_state:
            with suppress(Exception):  # The server will expire it anyway.
                async with asyncio.timeout(_NOTICE_SECONDS):
                    await (await self._open("DELETE", {})).aclose()

    async def _open(
        self, verb: str, headers: Mapping[str, str], message: JsonObject | None = None
    ) -> httpx2.Response:
        """The response, unread."""
        try:
            sent = httpx2.Headers({name: value.reveal() for name, value in self._settings.headers.items()})
            for more in (self._headers, POST_HEADERS, self._session, headers):
                sent.update(more)
        except UnicodeError:
            raise httpx2.LocalProtocolError("a header is not ASCII") from None
        request = self._client.build_request(
            verb,
            self._url,
            headers=sent,
            content=None if message is None else encode_json(message),
            extensions={"mcp.server_url": self._url},  # The SDK's OAuth client looks past a redirect by this.
        )
        response = await self._client.send(request, stream=True)
        for _ in range(MAX_REDIRECTS):
            if not (response.next_request and _may_follow(response.request, response.next_request)):
                break
            await response.aclose()
            response = await self._client.send(response.next_request, stream=True)
        return response


async def _after(task: asyncio.Task[None] | None) -> None:
    if task and not task.done():
        await asyncio.wait([task])


def _may_follow(sent: httpx2.Request, following: httpx2.Request) -> bool:
    """On the same server, or from its HTTP to its HTTPS. Only 307 and 308 keep a POST: neither ran it."""
    old, new = sent.url, following.url
    same_scheme = new.scheme == old.scheme or (new.scheme == "https" and new.port is None)
    return following.method == sent.method and same_scheme and new.netloc == old.netloc and not new.userinfo


def _failure(error: Exception) -> Exception:
    if isinstance(error, ConnectionLost | UpstreamError):
        return error
    if isinstance(error, LoginRequired):
        return ConnectionLost(str(error), sent=False, advice=str(error))
    if isinstance(error, TooLarge):
        return ConnectionLost(str(error), advice=f"Reading stopped, as {error}.")
    if isinstance(error, NotJsonRpc):
        return UpstreamError("The server's reply is not JSON-RPC.")
    # The text of this one quotes the header that is at fault.
    detail = "a header cannot be sent" if isinstance(error, httpx2.LocalProtocolError) else error
    return ConnectionLost(f"{type(error).__name__}: {detail}", sent=not isinstance(error, NEVER_SENT))
