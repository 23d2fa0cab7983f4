"""Asking a token endpoint, and keeping the client credentials grant until it is about to expire."""

import asyncio
import math
import time
from urllib.parse import quote_plus, urlencode, urljoin

import msgspec

from rushlight.gateway.outbound.issuer_metadata import NotServed, get_json
from rushlight.gateway.outbound.messages import CutOff, Misconfigured, NotSent, Request, Response, Send
from rushlight.gateway.sources.credentials.base import refresh_margin
from rushlight.gateway.sources.http.credentials import Credentials, token_scheme
from rushlight.gateway.sources.http.endpoint import Endpoint
from rushlight.gateway.sources.http.replies import status_and_message
from rushlight.gateway.sources.http.requests import Base
from rushlight.gateway.sources.http.settings import OAuthTable
from rushlight.gateway.system.masking import Hold, remember

_MAX_GRANT_BYTES = 1_000_000
_NEEDS_URL = "so it needs auth.oauth.token_url"


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float | None = None


class _Metadata(msgspec.Struct):
    token_endpoint: str


class _Refusal(msgspec.Struct):
    error: str


class GrantRefused(Misconfigured):
    """Asking again would not help. `code` is OAuth's `error`, such as `invalid_grant`, if there was one."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class Tokens:
    """The gateway's own, which all callers share: one for each token URL, held only in memory."""

    def __init__(self, settings: OAuthTable, credentials: Credentials, send: Send) -> None:
        self._settings = settings
        self._endpoint = TokenEndpoint(settings, credentials, send)
        self._kept: dict[str, tuple[str, float]] = {}
        self._holds: dict[str, Hold] = {}
        self._fetching = asyncio.Lock()
        self._send = send
        self._discovered: dict[str, str] = {}

    async def url_for(self, endpoint: Endpoint, base: Base) -> str | None:
        """None if neither the settings nor the operation name a token endpoint. Raises `NotSent`."""
        if self._settings.token_url:
            return self._settings.token_url
        if (scheme := token_scheme(endpoint.security)) is None:
            return None
        try:
            url = urljoin(f"{base.origin}{base.path}/", scheme.token_url)
        except ValueError:
            raise Misconfigured(f"its document's tokenUrl is no URL, {_NEEDS_URL}") from None
        if scheme.kind == "openid" and url not in self._discovered:
            self._discovered[url] = await self._discover(url)
        return self._discovered.get(url, url)

    async def _discover(self, url: str) -> str:
        place = "its document's openIdConnectUrl"
        try:
            found = (await get_json(self._send, url, _Metadata)).token_endpoint
        except (NotSent, CutOff) as error:
            failure = Misconfigured if isinstance(error, Misconfigured) else NotSent
            raise failure(f"{place} failed: {error}") from None
        except ValueError as error:
            if isinstance(error, NotServed) and _may_pass(error.status):
                raise NotSent(f"{place} failed: it answered {error.status}") from None
            raise Misconfigured(f"{place} names no token endpoint, {_NEEDS_URL}") from None
        # The client's secret goes there, so it must be no easier to overhear than the metadata was.
        if not found.startswith(("https://", url.partition("//")[0] + "//")):
            raise Misconfigured(f"{place} names a token endpoint without TLS, {_NEEDS_URL}")
        return found

    def kept(self, url: str) -> str | None:
        token, expiry = self._kept.get(url, (None, 0.0))
        # The wall clock, because the monotonic one stops while a laptop sleeps.
        return token if time.time() < expiry else None

    async def renew(self, url: str, refused: str | None = None) -> str:
        """Calls that need a new token at the same moment share one. Raises `NotSent`."""
        async with self._fetching:
            token = self.kept(url)
            if token is None or token == refused:
                self._kept.pop(url, None)
                form = {"grant_type": "client_credentials"}
                token, _ = self._kept[url] = await self._endpoint.grant(url, form)
                self._holds[url] = Hold(token)
            return token


class TokenEndpoint:
    """Signs in as the configured client, for either grant. It keeps no token and follows no redirect."""

    def __init__(self, settings: OAuthTable, credentials: Credentials, send: Send) -> None:
        self._settings = settings
        self._credentials = credentials
        self._send = send

    async def grant(self, url: str, form: dict[str, str]) -> tuple[str, float]:
        """A token, and when to stop using it. Raises `NotSent`."""
        asked = time.time()
        try:
            response = await self._send(self._request(url, form), _MAX_GRANT_BYTES)
        except (NotSent, CutOff, ValueError) as error:
            failure = Misconfigured if isinstance(error, Misconfigured | ValueError) else NotSent
            raise failure(f"its token endpoint failed: {error}") from None
        if response.status >= 300:
            remember(form.get("subject_token", ""))
            message = f"its token endpoint answered {status_and_message(response)}"
            if _may_pass(response.status):
                raise NotSent(message)
            raise GrantRefused(message, _error_code(response))
        try:
            # Not strict: some servers send `expires_in` as a string.
            grant = msgspec.json.decode(response.body, type=_Grant, strict=False)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise Misconfigured("its token endpoint's answer is not JSON with an access_token") from None
        life = grant.expires_in
        return grant.access_token, math.inf if life is None else asked + life - refresh_margin(life)

    def _request(self, url: str, grant: dict[str, str]) -> Request:
        settings = self._settings
        client, secret = settings.client_id.reveal(), self._credentials.reveal(settings.client_secret)
        headers = {"Accept": "application/json", "Content-Type": "application/x-www-form-urlencoded"}
        form = grant | settings.parameters
        if settings.scopes:
            form["scope"] = " ".join(settings.scopes)
        if settings.client_auth == "body":
            form |= {"client_id": client, "client_secret": secret}
        else:
            headers["Authorization"] = self._credentials.basic(quote_plus(client), quote_plus(secret))
        return Request.to(url, headers, "POST", urlencode(form).encode())


def _may_pass(status: int) -> bool:
    return status == 429 or status >= 500


def _error_code(response: Response) -> str | None:
    try:
        return msgspec.json.decode(response.body, type=_Refusal).error
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
