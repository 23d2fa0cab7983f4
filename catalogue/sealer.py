"""Tokens that only the gateway can read or make: bound to a caller and a purpose, and expiring."""

import base64
import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, AESSIV
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from rushlight.catalogue.errors import ToolError

_NONCE_BYTES = 12
_EXPIRY_BYTES = 5  # Of tenths of a second, which is enough for 3,000 years.
_MAX_TOKEN = 1 << 20


def invalid_cursor() -> ToolError:
    """One answer for every cause: telling them apart would help only a forger."""
    return ToolError("invalid_cursor", "This cursor is not valid, or has expired. Start again without it.")


class Sealer:
    """The first key seals and all keys open, so that keys can be rotated.

    A model reads and copies tokens, so they use AES-256-SIV, which needs no nonce: one value, sealed twice in
    the same instant, gives the same token. Stored data uses AES-256-GCM, which is faster.
    """

    def __init__(self, keys: Sequence[bytes], clock: Callable[[], float] = time.time) -> None:
        self._ciphers = [AESGCM(HKDF(SHA256(), 32, None, b"rushlight seal 1").derive(key)) for key in keys]
        self._token_ciphers = [AESSIV(HKDF(SHA256(), 64, None, b"rushlight token 2").derive(k)) for k in keys]
        self._clock = clock

    def seal(self, value: Any, purpose: str, owner: str, ttl_seconds: float) -> str:
        expiry = int(min((self._clock() + ttl_seconds) * 10, 256**_EXPIRY_BYTES - 1))
        content = expiry.to_bytes(_EXPIRY_BYTES, "big") + msgspec.msgpack.encode(value)
        return _encode(self._token_ciphers[0].encrypt(content, _binding(purpose, owner)))

    def open(self, token: str, purpose: str, owner: str) -> Any:
        """The sealed value. Raises `invalid_cursor`."""
        try:
            sealed = base64.b64decode(token[:_MAX_TOKEN].replace("-", "+").replace("_", "/") + "==")
        except ValueError:
            raise invalid_cursor() from None
        # The decoder forgives stray characters and spare bits; only one spelling is ours.
        for cipher in self._token_ciphers if _encode(sealed) == token else ():
            try:
                content = cipher.decrypt(sealed, _binding(purpose, owner))
            except (InvalidTag, ValueError):
                continue
            if self._clock() * 10 <= int.from_bytes(content[:_EXPIRY_BYTES], "big"):
                return msgspec.msgpack.decode(content[_EXPIRY_BYTES:])
        raise invalid_cursor()

    def encrypt(self, content: bytes, context: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._ciphers[0].encrypt(nonce, content, context.encode(errors="surrogatepass"))

    def decrypt(self, sealed: bytes, context: str) -> bytes | None:
        nonce, content = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
        for cipher in self._ciphers if content else ():
            try:
                return cipher.decrypt(nonce, content, context.encode(errors="surrogatepass"))
            except InvalidTag:
                continue
        return None


def _binding(purpose: str, owner: str) -> list[bytes]:
    return [f"{purpose}:{owner}".encode(errors="surrogatepass")]


def _encode(sealed: bytes) -> str:
    return base64.urlsafe_b64encode(sealed).rstrip(b"=").decode()
