"""A token for each caller, in exchange for the caller's own (RFC 8693)."""

import asyncio
import time
from dataclasses import dataclass, field
from hashlib import sha256

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.outbound.messages import Send, split_url
from rushlight.gateway.sources.credentials.base import Credential
from rushlight.gateway.sources.http.credentials import Credentials
from rushlight.gateway.sources.http.oauth import GrantRefused, TokenEndpoint
from rushlight.gateway.sources.http.settings import ExchangeTable
from rushlight.gateway.system.masking import Hold
from rushlight.policies.caller import Caller

MAX_CALLERS = 4096

_GRANT = "urn:ietf:params:oauth:grant-type:token-exchange"
_ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"
_ABOUT_THE_CALLER = ("invalid_request", "invalid_grant", "invalid_token", "access_denied")


@dataclass(slots=True)
class _Held:
    token: str | None = None
    expiry: float = 0
    masked: Hold | None = None
    fetching: asyncio.Lock = field(default_factory=asyncio.Lock)


class ExchangedTokens:
    """Held in memory until they expire, for the `MAX_CALLERS` callers' tokens that were used last."""

    def __init__(self, settings: ExchangeTable, credentials: Credentials, send: Send) -> None:
        self._settings = settings
        self._endpoint = TokenEndpoint(settings, credentials, send)
        self._held: dict[bytes, _Held] = {}

    async def of(self, caller: Caller, refused: Credential | None = None) -> Credential:
        """Raises `NotSent`, or `ToolError` if this caller can have none."""
        if caller.token is None:
            raise ToolError("denied", "This tool acts in your name, so it needs a sign-in with a JWT.")
        if split_url(self._settings.token_url)[0] in caller.token.withheld_from:
            raise ToolError("denied", "This tool needs a sign-in at another issuer than yours.")
        own = caller.token.reveal()
        # By token, not by person: a narrow token must not get what a broad one was given.
        key = sha256(own.encode()).digest()
        held = self._held[key] = self._held.pop(key, _Held())
        if len(self._held) > MAX_CALLERS:
            del self._held[next(iter(self._held))]
        async with held.fetching:
            if held.token is None or Credential.bearer(held.token) == refused or time.time() >= held.expiry:
                held.token = None
                held.token, held.expiry = await self._exchange(own)
                held.masked = Hold(held.token)
            return Credential.bearer(held.token)

    async def _exchange(self, own: str) -> tuple[str, float]:
        form = {
            "grant_type": _GRANT,
            "subject_token": own,
            "subject_token_type": _ACCESS_TOKEN,
            "requested_token_type": _ACCESS_TOKEN,
        }
        if self._settings.audience:
            form["audience"] = self._settings.audience
        try:
            token, expiry = await self._endpoint.grant(self._settings.token_url, form)
        except GrantRefused as refusal:
            if refusal.code not in _ABOUT_THE_CALLER:
                raise
            raise ToolError("denied", f"You were given no token for this API: {refusal}") from None
        if token == own:
            raise GrantRefused(
                "its token endpoint gave back the caller's own token, which never goes upstream"
            )
        return token, expiry
