"""One HTTP exchange with the remote server, and what its failure says about the request's fate."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from functools import partial

import httpx2

from rushlight.catalogue.text import encode_json
from rushlight.gateway.cli.bridge.routing import Message
from rushlight.gateway.outbound import httpx_client
from rushlight.gateway.outbound.http_policy import HttpPolicy
from rushlight.gateway.sources.mcp.http_replies import (
    POST_HEADERS,
    read_error,
    read_messages,
    session_is_lost,
)
from rushlight.gateway.system.secrets import Secret

OUTCOME_UNKNOWN = "The outcome is unknown; the request was not sent again."
_RESTART_SECONDS = 3  # How long a refused connection is tried again: about one restart of a gateway.
_RETRY_SECONDS = 0.2


class RemoteError(Exception):
    """`error` is the server's own JSON-RPC error, if it sent one."""

    def __init__(self, text: str, status: int | None = None, error: Message | None = None) -> None:
        super().__init__(text)
        self.status, self.error = status, error


class SessionLost(RemoteError):
    """The server has forgotten the session. Only a `status` of 404 proves that it ran nothing."""


def cut_off(cause: str) -> RemoteError:
    """The error for a request that may have reached the server, and so must not be sent again."""
    return RemoteError(f"No answer came ({cause}). {OUTCOME_UNKNOWN}")


class RemoteServer:
    """Follows no redirect, and tries a request again only if no connection was made."""

    def __init__(self, url: str, headers: Mapping[str, Secret], auth: httpx2.Auth, max_bytes: int) -> None:
        self._url, self._headers, self._max_bytes = url, headers, max_bytes
        self.client = httpx_client.new_client(HttpPolicy(), auth)

    async def open(self, verb: str, headers: Mapping[str, str], body: Message | None) -> httpx2.Response:
        """A successful response, unread. Raises `RemoteError`."""
        response = await self._send(verb, headers, body)
        if response.is_success:
            return response
        status, error = response.status_code, await read_error(response)
        text = f"The server answered HTTP {status} {response.reason_phrase}."
        if await session_is_lost(response, partial(self._send, "POST", headers)):
            raise SessionLost(f"{text} It has forgotten the session.", status)
        if response.is_redirect:
            text += f" Redirects are not followed; it points to {response.headers.get('location')}."
        elif status >= 500:
            text += f" {OUTCOME_UNKNOWN}"
            error = error and error | {"message": f"{error.get('message')} ({text})"}
        raise RemoteError(text, status, error)

    async def _send(self, verb: str, headers: Mapping[str, str], body: Message | None) -> httpx2.Response:
        sent = httpx2.Headers({name: value.reveal() for name, value in self._headers.items()})
        sent.update({**POST_HEADERS, **headers})
        content = None if body is None else encode_json(body)
        request = self.client.build_request(verb, self._url, headers=sent, content=content)
        deadline = time.monotonic() + _RESTART_SECONDS
        while True:
            try:
                return await self.client.send(request, stream=True)
            except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
                if time.monotonic() > deadline or isinstance(error, httpx2.ProxyError):
                    cause = str(error) or "timed out"
                    raise RemoteError(
                        f"Cannot reach {request.url.host} ({cause}). Nothing was sent."
                    ) from None
            except httpx2.HTTPError as error:
                raise cut_off(type(error).__name__) from None
            await asyncio.sleep(_RETRY_SECONDS)

    async def messages(self, response: httpx2.Response) -> AsyncGenerator[Message, None]:
        """Closes `response`. Raises `RemoteError`."""
        try:
            async with aclosing(read_messages(response, self._max_bytes)) as messages:
                async for message in messages:
                    yield message
        except httpx2.HTTPError as error:
            raise cut_off(str(error) or type(error).__name__) from None
