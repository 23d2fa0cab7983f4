"""Where an issuer's endpoints are, by OpenID discovery or RFC 8414."""

from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec

from rushlight.gateway.outbound.messages import Request, Send, Transport

T = TypeVar("T")

_MAX_BYTES = 1_000_000


class Metadata(msgspec.Struct, frozen=True):
    """Each issuer publishes only some of these."""

    issuer: str
    jwks_uri: str | None = None
    authorization_endpoint: str | None = None
    token_endpoint: str | None = None
    revocation_endpoint: str | None = None
    introspection_endpoint: str | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ()


class NotServed(ValueError):
    """The answer had another status than 200."""

    def __init__(self, url: str, status: int) -> None:
        super().__init__(f"{url!r} answered HTTP {status}")
        self.status = status


async def read_metadata(transport: Transport, issuer: str, may_use: Callable[[str], bool]) -> Metadata:
    """`may_use` judges each URL in it. Raises `NotSent`, `CutOff` or `ValueError`."""
    parts = urlsplit(issuer.rstrip("/"))
    try:
        found = await get_json(transport.send, f"{parts.geturl()}/.well-known/openid-configuration", Metadata)
    except ValueError as error:
        url = f"{parts.scheme}://{parts.netloc}/.well-known/oauth-authorization-server{parts.path}"
        try:
            found = await get_json(transport.send, url, Metadata)
        except ValueError as other:
            raise ValueError(f"{error}, and {other}") from None
    if found.issuer != issuer:
        raise ValueError(f"it calls itself {found.issuer[:200]!r}, and the issuer setting must be the same")
    for name, value in msgspec.structs.asdict(found).items():
        if name != "issuer" and isinstance(value, str) and not may_use(value):
            raise ValueError(f"its {name} is not https")
    return found


async def get_json(send: Send, url: str, shape: type[T]) -> T:
    """Follows no redirect. Raises `NotSent`, `CutOff` or `ValueError`."""
    response = await send(Request.to(url, {"Accept": "application/json"}), _MAX_BYTES)
    if response.status != 200:
        raise NotServed(url, response.status)
    try:
        return msgspec.json.decode(response.body.removeprefix(b"\xef\xbb\xbf"), type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"{url!r} did not answer with the JSON expected: {error}") from None
