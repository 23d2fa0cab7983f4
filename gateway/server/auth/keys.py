"""An issuer's signing keys: fetched when first needed, kept fresh, and kept through its outages."""

import asyncio
import logging
import math
from collections.abc import Callable
from typing import Any, TypeVar

import jwt
import msgspec

from rushlight.gateway.config.auth import JwtTable
from rushlight.gateway.outbound.aiohttp_client import AiohttpTransport
from rushlight.gateway.outbound.http_policy import HttpPolicy
from rushlight.gateway.outbound.messages import CutOff, NotSent, Request
from rushlight.gateway.server.auth.errors import KeysUnavailable

T = TypeVar("T")

FRESH_SECONDS = 300  # How long a key that the issuer withdrew is still trusted.
STALE_SECONDS = 86_400  # How long the last good keys outlive their issuer.
REFETCH_SECONDS = 5  # Strangers can make up key ids; this is the most that they can make us ask.
FETCH_SECONDS = 5
_MAX_BYTES = 1_000_000
_MIN_RSA_BITS = 2048

logger = logging.getLogger(__name__)


class _Discovery(msgspec.Struct):
    issuer: str
    jwks_uri: str


class _KeySet(msgspec.Struct):
    keys: list[dict[str, Any]]


class IssuerKeys:
    """Concurrent requests share one fetch, and fetches are at least `REFETCH_SECONDS` apart."""

    def __init__(self, settings: JwtTable, clock: Callable[[], float]) -> None:
        self._settings, self._clock = settings, clock
        self.held: list[jwt.PyJWK] = []
        self._fetched = self._tried = -math.inf
        self._failing = False
        self._fetching: asyncio.Task[None] | None = None

    async def current(self) -> list[jwt.PyJWK]:
        """A new list after each fetch. Raises `KeysUnavailable`."""
        if self._clock() - self._fetched > FRESH_SECONDS:
            # While the issuer is known to be down, nobody who can be served waits for it.
            await self._refresh(wait=not self._failing or self._too_old())
            if self._too_old():
                raise _unavailable()
        return self.held

    async def matching(self, key_id: str | None, algorithm: str) -> list[jwt.PyJWK]:
        def among(keys: list[jwt.PyJWK]) -> list[jwt.PyJWK]:
            return [key for key in keys if key.algorithm_name == algorithm and key_id in (None, key.key_id)]

        if found := among(await self.current()):
            return found
        await self._refresh(wait=True)
        if not (found := among(self.held)) and self._failing:
            raise _unavailable()
        return found

    async def close(self) -> None:
        if self._fetching:
            self._fetching.cancel()
            await asyncio.wait([self._fetching])

    def _too_old(self) -> bool:
        return self._clock() - self._fetched > STALE_SECONDS

    async def _refresh(self, wait: bool) -> None:
        if self._fetching is None and abs(self._clock() - self._tried) >= REFETCH_SECONDS:
            self._fetching = asyncio.create_task(self._fetch())
        if self._fetching and wait:
            await asyncio.wait([self._fetching])  # Unlike a bare await, leaving this cancels nothing.

    async def _fetch(self) -> None:
        try:
            async with asyncio.timeout(FETCH_SECONDS):
                self.held = await self._download()
            self._fetched, self._failing = self._clock(), False
        except (NotSent, CutOff, ValueError, RecursionError, TimeoutError) as error:
            self._failing = True
            reason = str(error) or f"no answer within {FETCH_SECONDS} s"
            logger.warning("Cannot fetch the keys of %s: %s", self._settings.issuer, reason)
        finally:
            self._tried, self._fetching = self._clock(), None

    async def _download(self) -> list[jwt.PyJWK]:
        transport = AiohttpTransport(HttpPolicy(self._settings.tls))
        try:
            url = self._settings.jwks_url or await self._discover(transport)
            published = (await _get(transport, url, _KeySet)).keys
        finally:
            await transport.close()
        keys = (_usable(key, algorithm) for key in published for algorithm in self._settings.algorithms)
        if not (usable := [key for key in keys if key]):
            logger.warning("%s publishes no key that suits auth.jwt.algorithms", self._settings.issuer)
        return usable

    async def _discover(self, transport: AiohttpTransport) -> str:
        issuer = self._settings.issuer
        found = await _get(transport, f"{issuer.rstrip('/')}/.well-known/openid-configuration", _Discovery)
        if found.issuer != issuer:
            raise ValueError(f"it calls itself {found.issuer[:200]!r}, and auth.jwt.issuer must be the same")
        if not self._settings.may_fetch(found.jwks_uri):
            raise ValueError("its jwks_uri is not https, and auth.jwt.allow_http is not set")
        return found.jwks_uri


async def _get(transport: AiohttpTransport, url: str, shape: type[T]) -> T:
    response = await transport.send(Request.to(url, {"Accept": "application/json"}), _MAX_BYTES)
    if response.status != 200:
        raise ValueError(f"{url!r} answered HTTP {response.status}")
    try:
        return msgspec.json.decode(response.body.removeprefix(b"\xef\xbb\xbf"), type=shape)
    except msgspec.DecodeError as error:
        raise ValueError(f"{url!r} did not answer with the JSON expected: {error}") from None


def _usable(published: dict[str, Any], algorithm: str) -> jwt.PyJWK | None:
    """Sets also hold keys for encryption, and of kinds that nobody asked for."""
    if published.get("use", "sig") != "sig" or published.get("alg", algorithm) != algorithm:
        return None
    if "d" in published:  # Its private half is public, so anyone can sign with it.
        return None
    try:
        key = jwt.PyJWK(published, algorithm)
    except (jwt.PyJWTError, ValueError, TypeError, KeyError):
        return None
    return None if key.key_type == "RSA" and key.key.key_size < _MIN_RSA_BITS else key


def _unavailable() -> KeysUnavailable:
    return KeysUnavailable("The issuer's keys cannot be fetched. Try again shortly.")
