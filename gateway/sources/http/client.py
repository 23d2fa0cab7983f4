"""One source's way to its API."""

from urllib.parse import parse_qs

from msgspec.structs import replace

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.text import clip
from rushlight.gateway.calls import Call, Result
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.outbound.event_streams import Listening
from rushlight.gateway.outbound.http_policy import HttpPolicy
from rushlight.gateway.outbound.messages import (
    CutOff,
    Misconfigured,
    NotSent,
    Request,
    Response,
    Transport,
    set_header,
    split_url,
)
from rushlight.gateway.outbound.redirects import MAX_REDIRECTS, REDIRECTS, follow
from rushlight.gateway.sources.caller_headers import with_caller
from rushlight.gateway.sources.credentials.base import CallerCredentials, Credential
from rushlight.gateway.sources.http.asgi import InProcess
from rushlight.gateway.sources.http.credentials import Credentials
from rushlight.gateway.sources.http.endpoint import Endpoint
from rushlight.gateway.sources.http.oauth import Tokens
from rushlight.gateway.sources.http.replies import error_of, result_of
from rushlight.gateway.sources.http.requests import Base, Fixed, build_request
from rushlight.gateway.sources.http.settings import HttpSettings
from rushlight.gateway.sources.http.styles import query_string
from rushlight.gateway.sources.http.token_exchange import ExchangedTokens
from rushlight.gateway.sources.http.urls import drops_base_path
from rushlight.gateway.sources.retry import HAS_RUN, Fate, retryable
from rushlight.gateway.system.imports import imported
from rushlight.gateway.system.masking import mask, remember
from rushlight.policies.caller import Caller

ASGI_URL = "http://localhost"


class ApiClient:
    """Holds nothing until it is first used."""

    def __init__(
        self, name: str, settings: HttpSettings, limits: Limits, connected: CallerCredentials | None = None
    ) -> None:
        self._name = name
        self._settings = settings
        self._limits = limits
        self._credentials = Credentials(settings)
        self._base_url = settings.base_url_of(name) or (ASGI_URL if settings.app else None)
        self._bases: dict[str | None, Base] = {}
        self._app = InProcess(settings.app) if settings.app else None
        self._network: Transport | None = None
        oauth = settings.auth and settings.auth.oauth
        self._tokens = Tokens(oauth, self._credentials, self._send) if oauth else None
        exchange = settings.auth and settings.auth.exchange
        self._own = ExchangedTokens(exchange, self._credentials, self._send) if exchange else connected

    async def call(self, endpoint: Endpoint, call: Call) -> Result:
        """Raises `ToolError`."""
        try:
            base = self._base(self._base_url or endpoint.server)
            fixed = self._credentials.fixed(endpoint)
            request = await build_request(endpoint, call, base, fixed)
            request.listening = Listening(call.deadline, through_silence=not endpoint.read_only)
            if templates := self._settings.caller_headers:
                request.headers = with_caller(request.headers, templates, call.caller)
            if self._own:
                response = await self._as_caller(self._own, call.caller, request, fixed)
            elif self._tokens and (token_url := await self._tokens.url_for(endpoint, base)):
                response = await self._with_token(self._tokens, token_url, request, fixed)
            else:
                response = await self._exchange(request, self._limits.result_bytes, fixed.query)
        except (NotSent, CutOff) as failure:
            raise self._unavailable(failure, endpoint.read_only) from None
        if response.status >= 400:
            raise error_of(response, endpoint, self._hint(response.status, endpoint, base))
        if not response.complete:
            advice = "Ask for less." if endpoint.read_only else HAS_RUN
            message = f"The reply is over the limit of {self._limits.result_bytes:,} bytes. {advice}"
            raise ToolError("too_large", message, status=response.status)
        try:
            return await result_of(response, endpoint)
        except CutOff as failure:
            raise self._unavailable(failure, endpoint.read_only) from None

    async def close(self) -> None:
        network, self._network = self._network, None
        for transport in (self._app, network):
            if transport:
                await transport.close()

    def _hint(self, status: int, endpoint: Endpoint, base: Base) -> str:
        if status in (401, 403):
            return self._credentials.hint(endpoint)
        if status == 404 and self._base_url and drops_base_path(base.path, endpoint.base_path):
            return (
                f"If every call of this source gets 404, tell the operator: its base_url lacks "
                f"{clip(endpoint.base_path, 200)}, the base path in the API's document."
            )
        return ""

    def _base(self, url: str | None) -> Base:
        if url not in self._bases:
            try:
                origin, path, _ = split_url(url or "")
            except ValueError:
                raise Misconfigured("its document names no usable server, so it needs a base_url") from None
            # ASGI routes on the decoded path.
            self._bases[url] = Base(origin, path.rstrip("/"), slashes=self._app is None)
        return self._bases[url]

    async def _with_token(self, tokens: Tokens, url: str, request: Request, fixed: Fixed) -> Response:
        if kept := tokens.kept(url):
            response = await self._with(Credential.bearer(kept), request, fixed)
            if response.status != 401:
                return response
        # A 401 says that nothing was done, so even a write can be sent again.
        return await self._with(Credential.bearer(await tokens.renew(url, refused=kept)), request, fixed)

    async def _as_caller(
        self, own: CallerCredentials | ExchangedTokens, caller: Caller, request: Request, fixed: Fixed
    ) -> Response:
        credential = await own.of(caller)
        response = await self._with(credential, request, fixed)
        if response.status == 401:
            credential = await own.of(caller, refused=credential)
            response = await self._with(credential, request, fixed)
        if response.status == 401 and not isinstance(own, ExchangedTokens):
            raise await own.give_up(caller, credential)
        return response

    async def _with(self, credential: Credential, request: Request, fixed: Fixed) -> Response:
        set_header(request.headers, credential.header, credential.value)
        try:
            return await self._exchange(request, self._limits.result_bytes, fixed.query)
        finally:
            # It may have been replaced meanwhile, and the reply has yet to be masked.
            remember(credential.token)

    async def _exchange(self, request: Request, max_bytes: int, fixed_query: dict[str, str]) -> Response:
        response = await self._send(request, max_bytes)
        hops = 0
        while response.status in REDIRECTS and hops < MAX_REDIRECTS:
            if (onward := follow(request, response)) is None:
                break
            request, hops = _with_query(onward, fixed_query), hops + 1
            response = await self._send(request, max_bytes)
        return response

    async def _send(self, request: Request, max_bytes: int) -> Response:
        if self._app and request.origin == self._base(self._base_url).origin:
            return await self._app.send(request, max_bytes)
        if self._network is None:
            # Importing aiohttp takes long enough to hold up other callers.
            network = await imported("rushlight.gateway.outbound.aiohttp_client")
            self._network = self._network or network.AiohttpTransport(HttpPolicy(self._settings.tls))
        return await self._network.send(request, max_bytes)

    def _unavailable(self, failure: NotSent | CutOff, read_only: bool) -> ToolError:
        if isinstance(failure, Misconfigured):
            fate, advice = Fate.PERMANENT, "Nothing was sent. The gateway's operator has to fix this."
        elif isinstance(failure, NotSent):
            fate, advice = Fate.NOT_RUN, "Nothing was sent. Try again shortly."
        else:
            unknown = "The call was sent, and its outcome is unknown: check before repeating it."
            fate, advice = Fate.MAY_HAVE_RUN, "Try again." if read_only else unknown
        message = mask(f"{self._name} is unavailable: {failure}. {advice}")
        return ToolError("unavailable", message, retryable=retryable(fate, safe=read_only))


def _with_query(request: Request, fixed_query: dict[str, str]) -> Request:
    """A redirect's location often drops the query, and with it a key."""
    path, _, query = request.target.partition("?")
    present = parse_qs(query, keep_blank_values=True)
    missing = query_string([pair for pair in fixed_query.items() if pair[0] not in present])
    query = "&".join(filter(None, (query, missing)))
    return replace(request, target=path + (query and f"?{query}"))
