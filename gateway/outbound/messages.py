"""Requests and responses as plain values, and what carries them."""

from collections.abc import Awaitable, Callable
from typing import Protocol
from urllib.parse import quote, urlsplit

from msgspec import Struct

from rushlight.gateway.outbound.event_streams import Listening

URL_PUNCTUATION = "%/:@!$&'()*+,;=?[]"
ERROR_BODY_BYTES = 256_000  # Enough to get past the styles and scripts that open an error page.


class Request(Struct):
    """Unless it is `repeatable`, it is not sent again when a connection drops."""

    method: str
    origin: str
    target: str
    """The path and query, already percent-encoded."""
    headers: dict[str, str]
    body: bytes | None = None
    repeatable: bool = True
    listening: Listening | None = None
    """Without it, an event stream is read to its end like any other reply."""

    @classmethod
    def to(
        cls, url: str, headers: dict[str, str], method: str = "GET", body: bytes | None = None
    ) -> "Request":
        origin, path, query = split_url(url)
        return cls(method, origin, (path or "/") + (query and f"?{query}"), headers, body)


class Response(Struct):
    """Of any status, with the body already read and the connection released."""

    status: int
    headers: dict[str, str]
    """Names in lower case; a repeated header's values joined by commas."""
    body: bytes
    complete: bool = True
    """False if reading stopped at the limit."""
    still_open: bool = False
    """It is an event stream that has not ended, and the body is its events so far."""


class NotSent(Exception):
    """No connection was made, so even a write is safe to repeat."""


class Misconfigured(NotSent):
    """Nor will one be made until the operator changes something."""


class CutOff(Exception):
    """The request may have arrived, but no whole response did."""


class Transport(Protocol):
    """Carries a request over the network, or to an ASGI app in this process."""

    async def send(self, request: Request, max_bytes: int) -> Response:
        """Follows no redirect. Raises `NotSent` or `CutOff`, with a reason that holds no secret."""

    async def close(self) -> None: ...


Send = Callable[[Request, int], Awaitable[Response]]
"""As `Transport.send`."""


def body_limit(status: int, max_bytes: int) -> int:
    """How many bytes of a body to read. An error's has a fixed limit, whatever `max_bytes` is."""
    return max_bytes if status < 400 else ERROR_BODY_BYTES


def split_url(url: str) -> tuple[str, str, str]:
    """The origin in its one spelling, then the encoded path and query. Raises `ValueError`."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it is not an http:// or https:// URL")
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname.encode("idna").decode()
    port = "" if parts.port in (None, 443 if parts.scheme == "https" else 80) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}", encode_url(parts.path), encode_url(parts.query)


def encode_url(text: str) -> str:
    """Encodes only what no URL may hold, such as spaces and letters outside ASCII."""
    return quote(text, URL_PUNCTUATION, errors="surrogateescape")


def set_header(headers: dict[str, str], name: str, value: str) -> None:
    """Names keep their spelling, which some servers mind, but replace each other in any case."""
    lower = name.lower()
    for existing in headers:
        if existing.lower() == lower:
            del headers[existing]
            break
    headers[name] = value
