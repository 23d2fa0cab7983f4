"""An issuer's signing keys: fetched when first needed, kept fresh, and kept through its outages."""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

import jwt
import msgspec

from rushlight.gateway.config.auth import JwtTable
from rushlight.gateway.outbound.aiohttp_client import AiohttpTransport
from rushlight.gateway.outbound.http_policy import HttpPolicy
from rushlight.gateway.outbound.issuer_metadata import get_json, read_metadata
from rushlight.gateway.outbound.messages import CutOff, NotSent, Transport
from rushlight.gateway.server.auth.errors import KeysUnavailable

FRESH_SECONDS = 300  # How long a key that the issuer withdrew is still trusted.
STALE_SECONDS = 86_400  # How long the last good keys outlive their issuer.
REFETCH_SECONDS = 5  # Strangers can make up key ids; this is the most that they can make us ask.
FETCH_SECONDS = 5
_MIN_RSA_BITS = 2048

logger = logging.getLogger(__name__)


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
        """Raises `KeysUnavailable`."""
        return _among(await self.current(), key_id, algorithm) or await self.renewed(key_id, algorithm)

    async def renewed(self, key_id: str | None, algorithm: str) -> list[jwt.PyJWK]:
        """For a token that no held key fits: an issuer may add a key, or replace one under the same id."""
        await self._refresh(wait=True)
        if self._failing:
            raise _unavailable()
        return _among(self.held, key_id, algorithm)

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
            url = self._settings.jwks_url or await discover(self._settings, transport, "jwks_uri")
            published = (await get_json(transport.send, url, _KeySet)).keys
        finally:
            await transport.close()
        keys = (_usable(key, algorithm) for key in published for algorithm in self._settings.algorithms)
        if not (usable := [key for key in keys if key]):
            logger.warning("%s publishes no key that suits auth.jwt.algorithms", self._settings.issuer)
        return usable


async def discover(
    settings: JwtTable, transport: Transport, name: Literal["jwks_uri", "introspection_endpoint"]
) -> str:
    """One URL from the issuer's metadata. Raises `NotSent`, `CutOff` or `ValueError`."""
    # Only the URL that is used has to be safe.
    url: str | None = getattr(await read_metadata(transport, settings.issuer, lambda _: True), name)
    if url is None:
        raise ValueError(f"its metadata has no {name}")
    if not settings.may_fetch(url):
        raise ValueError(f"its {name} is not https, and auth.jwt.allow_http is not set")
    return url


def signed_claims(token: str, keys: list[jwt.PyJWK], **checks: Any) -> dict[str, Any] | None:
    """None if none of `keys` signed it. `checks` are those of `jwt.decode`, whose errors it raises."""
    for key in keys:
        with suppress(jwt.InvalidSignatureError):
            return jwt.decode(token, key, algorithms=[key.algorithm_name], **checks)
    return None


def _among(keys: list[jwt.PyJWK], key_id: str | None, algorithm: str) -> list[jwt.PyJWK]:
    return [key for key in keys if key.algorithm_name == algorithm and key_id in (None, key.key_id)]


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
