"""An HTTP request's caller, or the response that refuses it."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlsplit

from starlette.responses import JSONResponse, Response
from starlette.types import Scope

from rushlight.gateway.config.auth import MAX_TOKEN, AuthSettings
from rushlight.gateway.config.settings import Settings
from rushlight.gateway.server.auth.errors import InvalidToken, KeysUnavailable, Refusal
from rushlight.gateway.server.auth.proxy import only_header, proxied_caller
from rushlight.gateway.server.auth.static import StaticTokens
from rushlight.policies.caller import Caller

if TYPE_CHECKING:
    from rushlight.gateway.server.auth.jwts import JwtVerifier

METADATA_PATH = "/.well-known/oauth-protected-resource"

_NOBODY = AuthSettings()


class Authenticator:
    """`own_url` is the origin that the gateway listens on. `settings` is asked on each request."""

    def __init__(
        self, settings: Callable[[], Settings], own_url: str, clock: Callable[[], float] = time.time
    ) -> None:
        self._settings, self._own_url, self._clock = settings, own_url, clock
        self._auth = _NOBODY
        self._static = StaticTokens(_NOBODY)
        self._jwts: JwtVerifier | None = None

    async def identify(self, scope: Scope) -> Caller | Response:
        auth = self._settings().auth or _NOBODY
        if auth is not self._auth:
            await self._adopt(auth)
        try:
            return (auth.proxy and proxied_caller(auth.proxy, scope)) or await self._bearer(scope)
        except Refusal as refusal:
            return self._refuse(refusal, auth)

    def well_known(self, path: str) -> Response | None:
        """The protected-resource metadata of RFC 9728, if `path` is where clients look for it."""
        auth, resource = self._settings().auth, self._resource()
        if not (auth and auth.guards_http):
            return None
        if path.rstrip("/") not in (METADATA_PATH, METADATA_PATH + unquote(urlsplit(resource).path)):
            return None
        metadata: dict[str, Any] = {"resource": resource, "bearer_methods_supported": ["header"]}
        if auth.jwt:
            metadata["authorization_servers"] = [auth.jwt.issuer]
            if auth.jwt.required_scopes:
                metadata["scopes_supported"] = auth.jwt.required_scopes
        return JSONResponse(metadata, headers={"Access-Control-Allow-Origin": "*"})

    async def close(self) -> None:
        if self._jwts:
            await self._jwts.close()

    async def _adopt(self, auth: AuthSettings) -> None:
        self._auth, self._static = auth, StaticTokens(auth)
        before = self._jwts
        if before and before.settings == auth.jwt:
            return  # Its keys outlast a reload, which may come while the issuer is down.
        self._jwts = None
        if auth.jwt:
            from rushlight.gateway.server.auth.jwts import JwtVerifier

            self._jwts = JwtVerifier(auth.jwt, self._clock)
        if before:
            await before.close()

    async def _bearer(self, scope: Scope) -> Caller:
        scheme, _, token = only_header(scope, "Authorization").partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip(" ")):
            raise Refusal("Sign in, or send a token in the header Authorization: Bearer TOKEN.")
        if len(token) > MAX_TOKEN:
            raise InvalidToken(f"A token has at most {MAX_TOKEN} characters.")
        if caller := self._static.caller(token):
            return caller
        if self._jwts:
            return await self._jwts.caller(token)
        raise InvalidToken("The token is not valid.")

    def _resource(self) -> str:
        return (self._settings().http.public_url or f"{self._own_url}/mcp").rstrip("/")

    def _refuse(self, refusal: Refusal, auth: AuthSettings) -> Response:
        body = {"error": refusal.code, "error_description": str(refusal)}
        if isinstance(refusal, KeysUnavailable):
            return JSONResponse(body, refusal.status, {"Retry-After": "5"})
        # RFC 6750: a request that brought no token is told of no error.
        challenge = {} if type(refusal) is Refusal else dict(body)
        resource = urlsplit(self._resource())
        metadata = f"{resource.scheme}://{resource.netloc}{METADATA_PATH}{resource.path}"
        challenge["resource_metadata"] = quote(metadata, "%/:@[]")
        if auth.jwt and auth.jwt.required_scopes:
            challenge["scope"] = " ".join(auth.jwt.required_scopes)
        header = "Bearer " + ", ".join(f'{name}="{value}"' for name, value in challenge.items())
        return JSONResponse(body, refusal.status, {"WWW-Authenticate": header})
