"""One HTTP exchange with the remote server, and what its failure says about the request's fate."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing

import httpx2
import msgspec

from rushlight.gateway.cli.bridge.routing import Message, at
from rushlight.gateway.outbound import httpx_client
from rushlight.gateway.outbound.http_policy import HttpPolicy
from rushlight.gateway.sources.mcp.transport import session_is_lost
from rushlight.gateway.system.secrets import Secret

SESSION_HEADER = "mcp-session-id"
_RESTART_SECONDS = 3  # How long a refused connection is tried again: about one restart of a gateway.
_RETRY_SECONDS = 0.2


class RemoteError(Exception):
    """`error` is the server's own JSON-RPC error, if it sent one."""

    def __init__(self, text: str, status: int | None = None, error: Message | None = None) -> None:
        super().__init__(text)
        self.status, self.error = status, error


class SessionLost(RemoteError):
    """The server did not know the session, so it ran nothing."""


def cut_off(cause: str) -> RemoteError:
    """The error for a request that may have reached the server, and so must not be sent again."""
    return RemoteError(f"No answer came ({cause}). The outcome is unknown; the request was not sent again.")


class RemoteServer:
    """Follows no redirect, and tries a request again only if no connection was made."""

    def __init__(self, url: str, headers: Mapping[str, Secret], auth: httpx2.Auth, max_bytes: int) -> None:
        self._url, self._headers, self._max_bytes = url, headers, max_bytes
        self.client = httpx2.AsyncClient(auth=auth, **httpx_client.options(HttpPolicy()))

    async def open(self, verb: str, headers: Mapping[str, str], body: Message | None) -> httpx2.Response:
        """A successful response, unread. Raises `RemoteError`."""
        sent = httpx2.Headers({name: value.reveal() for name, value in self._headers.items()})
        sent.update({"accept": "application/json, text/event-stream", "content-type": "application/json"})
        sent.update(headers)
        content = None if body is None else msgspec.json.encode(body)
        response = await self._send(self.client.build_request(verb, self._url, headers=sent, content=content))
        if response.is_success:
            return response
        status, error = response.status_code, None
        try:
            async with aclosing(self.messages(response)) as messages:
                error = at(await anext(messages, None), "error")
        except RemoteError:
            pass  # Proxies answer with pages of their own.
        error = error if isinstance(at(error, "code"), int) else None
        text = f"The server answered HTTP {status} {response.reason_phrase}."
        if response.is_redirect:
            text += f" Redirects are not followed; it points to {response.headers.get('location')}."
        elif status >= 500:
            text += " The outcome is unknown; the request was not sent again."
        lost = SESSION_HEADER in headers and session_is_lost(status, str(at(error, "message")))
        raise (SessionLost if lost else RemoteError)(text, status, error)

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        deadline = time.monotonic() + _RESTART_SECONDS
        while True:
            try:
                return await self.client.send(request, stream=True)
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                if time.monotonic() > deadline:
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
            if response.headers.get("content-type", "").lower().startswith("text/event-stream"):
                async for event in httpx2.EventSource(response, self._max_bytes):
                    if event.event == "message" and event.data:
                        yield msgspec.json.decode(event.data, type=Message)
                return
            body = bytearray()
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > self._max_bytes:
                    raise cut_off(f"a reply is at most {self._max_bytes:,} bytes")
            if body:
                yield msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=Message)
        except httpx2.HTTPError as error:
            raise cut_off(str(error) or type(error).__name__) from None
        except (ValueError, RecursionError):
            raise cut_off("the reply is not JSON-RPC") from None
        finally:
            await response.aclose()
