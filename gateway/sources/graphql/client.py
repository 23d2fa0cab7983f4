"""GraphQL's requests and replies, over the client that every HTTP source uses."""

import msgspec
from msgspec.structs import replace

from rushlight.catalogue.errors import Quote, ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import clip
from rushlight.gateway.calls import Call, Result, text_block
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.outbound.messages import split_url
from rushlight.gateway.sources.credentials.base import CallerCredentials
from rushlight.gateway.sources.graphql.settings import GraphQlSettings
from rushlight.gateway.sources.http.client import ApiClient
from rushlight.gateway.sources.http.endpoint import Body, Endpoint
from rushlight.gateway.sources.retry import MAY_HAVE_RUN
from rushlight.gateway.system.masking import mask

_JSON = "application/json"
_NULL = msgspec.Raw(b"null")


class _Reply(msgspec.Struct):
    data: msgspec.Raw = _NULL
    errors: msgspec.Raw = _NULL


class GraphQlClient:
    """Holds nothing until it is first used."""

    def __init__(
        self, name: str, settings: GraphQlSettings, limits: Limits, connected: CallerCredentials | None = None
    ) -> None:
        self._http = ApiClient(name, settings, limits, connected)
        path = split_url(settings.url_of(name))[1] or "/"
        self._endpoints = {
            reads: Endpoint("POST", path, None, reads, body=Body("json", _JSON), accept=(_JSON,))
            for reads in (True, False)
        }

    async def send(self, body: JsonObject, call: Call, read_only: bool) -> Result:
        """The reply's `data`, or a failure that holds its `errors` too. Raises `ToolError`."""
        sent = replace(call, arguments={"body": body}, carried={})
        result = await self._http.call(self._endpoints[read_only], sent)
        text = block["text"] if isinstance(block := result.content[0], dict) else ""
        try:
            reply = msgspec.json.decode(text, type=_Reply)
        except (msgspec.DecodeError, RecursionError):
            reply = _Reply()
        if bytes(reply.errors) not in (b"null", b"[]"):
            both = b'{"errors":%b,"data":%b}' % (reply.errors, reply.data)
            note = result.note | ({} if read_only else {"outcome": MAY_HAVE_RUN})
            return Result([text_block(both.decode())], is_error=True, note=note)
        if bytes(memoryview(reply.data)[:1]) != b"{":
            advice = "" if read_only else f"\n{MAY_HAVE_RUN}"
            quote = Quote("The answer is no GraphQL reply: ", clip(mask(text), 2_000), advice)
            error = ToolError("upstream_error", quote.message())
            error.quote = quote
            raise error
        return Result([text_block(str(memoryview(reply.data), "utf-8"))], note=result.note)

    async def close(self) -> None:
        await self._http.close()
