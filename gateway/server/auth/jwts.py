"""Callers from the JWTs of one issuer."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any, NamedTuple

import jwt

from rushlight.gateway.config.auth import JwtTable
from rushlight.gateway.server.auth.errors import InsufficientScope, InvalidToken
from rushlight.gateway.server.auth.keys import IssuerKeys
from rushlight.policies.caller import AccessToken, Caller, claim_at

MAX_VERIFIED = 4096

_REASONS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "The token has expired.",
    jwt.ImmatureSignatureError: "The token is not valid yet.",
    jwt.InvalidAudienceError: "The token is meant for another audience.",
    jwt.InvalidIssuerError: "The token is from another issuer.",
    jwt.MissingRequiredClaimError: "The token lacks one of the claims exp, iss and aud.",
}


class _Verified(NamedTuple):
    caller: Caller
    expiry: float
    keys: list[jwt.PyJWK]


class JwtVerifier:
    """Remembers each token that it has verified, until the token expires or the keys are fetched again."""

    def __init__(self, settings: JwtTable, clock: Callable[[], float]) -> None:
        self.settings, self._clock = settings, clock
        self._keys = IssuerKeys(settings, clock)
        self._verified: dict[bytes, _Verified] = {}

    async def caller(self, token: str) -> Caller:
        """Raises `Refusal`."""
        digest = sha256(token.encode()).digest()
        known = self._verified.get(digest)
        # Each fetch of the keys ends what was verified before it, in case its key was withdrawn.
        if known is None or known.keys is not await self._keys.current():
            known = await self._verify(token)
        self._verified.pop(digest, None)
        if self._clock() >= known.expiry:
            raise InvalidToken(_REASONS[jwt.ExpiredSignatureError])
        self._verified[digest] = known
        if len(self._verified) > MAX_VERIFIED:
            del self._verified[next(iter(self._verified))]
        if not known.caller.scopes.issuperset(self.settings.required_scopes):
            raise InsufficientScope("The token lacks a required scope.")
        return known.caller

    async def close(self) -> None:
        await self._keys.close()

    async def _verify(self, token: str) -> _Verified:
        try:
            header = jwt.get_unverified_header(token)
            if header.get("alg") not in self.settings.algorithms:
                raise InvalidToken("The token's algorithm is not accepted.")
            candidates = await self._keys.matching(header.get("kid"), header["alg"])
            keys = self._keys.held
            claims = self._claims(token, candidates)
            return _Verified(
                self._caller(token, claims), int(claims["exp"]) + self.settings.leeway_seconds, keys
            )
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError, RecursionError) as error:
            raise InvalidToken(_REASONS.get(type(error), "The token is not valid.")) from None

    def _claims(self, token: str, keys: list[jwt.PyJWK]) -> dict[str, Any]:
        for key in keys:
            try:
                return jwt.decode(
                    token,
                    key,
                    algorithms=[key.algorithm_name],
                    audience=self.settings.audience,
                    issuer=self.settings.issuer,
                    leeway=self.settings.leeway_seconds,
                    options={"require": ["exp", "iss", "aud"]},
                )
            except jwt.InvalidSignatureError:
                continue
        raise InvalidToken("The token is not signed with one of the issuer's keys.")

    def _caller(self, token: str, claims: dict[str, Any]) -> Caller:
        subject = claim_at(claims, self.settings.subject_claim)
        if not isinstance(subject, str) or not subject:
            raise InvalidToken("The token names no subject.")
        scopes = claims.get("scope", claims.get("scp"))
        return Caller(
            self.settings.issuer,
            subject,
            _names(claim_at(claims, self.settings.roles_claim)),
            _names(scopes.split() if isinstance(scopes, str) else scopes),
            claims,
            AccessToken(token),
        )


def _names(claim: Any) -> frozenset[str]:
    """A lone string is one name: splitting it would make an admin of a "Not admin"."""
    return frozenset(
        name for name in (claim if isinstance(claim, list) else [claim]) if isinstance(name, str)
    )
