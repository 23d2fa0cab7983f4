"""The commonest request, a well-formed `tools/call`, without the SDK's transports and dispatcher.

Their task groups, streams and models are most of a call's cost. The SDK still judges each client's envelope
and shapes each result, but what it has said of one call is kept for the next. Whatever is unusual, or not
valid, goes to the SDK untouched.
"""

from functools import lru_cache
from typing import Any, Literal

import anyio
import msgspec
from mcp import types
from mcp.server.connection import Connection
from mcp.server.runner import ServerRunner, _has_modern_envelope, modern_error_data
from mcp.server.session import ServerSession
from mcp.shared._middleware import progress_params
from mcp.shared.dispatcher import Outbound
from mcp.shared.exceptions import NoBackChannelError
from mcp.shared.inbound import InboundModernRoute, classify_inbound_request
from mcp.shared.jsonrpc_dispatcher import progress_token_from_params
from mcp.shared.transport_context import TransportContext
from mcp_types.methods import validate_client_request

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import encode_json, from_json
from rushlight.gateway.server.conversation import Abilities
from rushlight.gateway.server.exact_json import restore_decimals
from rushlight.gateway.server.protocol import McpServer
from rushlight.gateway.server.trace import trace_in
from rushlight.gateway.tools.request import RequestContext

METHOD = "tools/call"

_RESERVED = "io.modelcontextprotocol/"
_KEPT_ENVELOPES = 64
_KEPT_ENVELOPE_BYTES = 4_096


class Params(msgspec.Struct, forbid_unknown_fields=True):
    """Those of a first request. One that answers a question has more, and goes to the SDK."""

    name: str
    arguments: dict[str, Any] = {}
    meta: dict[str, Any] = msgspec.field(default={}, name="_meta")


class PlainCall(msgspec.Struct, forbid_unknown_fields=True):
    """A `tools/call` with exactly the members of a request."""

    jsonrpc: Literal["2.0"]
    id: int | str
    method: Literal["tools/call"]
    params: Params


def plain_call_in(message: Any) -> PlainCall | None:
    """None if `message` is anything else."""
    try:
        return msgspec.convert(message, PlainCall)
    except msgspec.ValidationError:
        return None


class Envelope:
    """What a client says of itself in every request, once the SDK has accepted it."""

    def __init__(self, server: McpServer, connection: Connection, *, takes_requests: bool) -> None:
        revision = connection.protocol_version
        self.server, self.connection = server, connection
        self.abilities = Abilities.of(revision, connection.client_capabilities, takes_requests=takes_requests)
        self._runner = ServerRunner(server, connection, {})
        self._empty = self._runner._serialize(METHOD, revision, {"content": [], "resultType": "complete"})
        self._text_keys = {"isError", *self._empty} - {"_meta"}

    def shaped(self, result: JsonObject) -> JsonObject:
        """As the SDK sends it. Blocks of bare text are the same in every revision, and pass as they are."""
        if self._text_keys.issuperset(result) and all(map(_is_bare_text, result["content"])):
            return self._empty | result
        return self._runner._serialize(METHOD, self.abilities.revision, result)


def _is_bare_text(block: JsonObject) -> bool:
    return len(block) == 2 and block.get("type") == "text" and type(block.get("text")) is str


class Envelopes:
    """Those that one server has seen lately."""

    def __init__(self, server: McpServer) -> None:
        self._server = server
        self._kept = lru_cache(_KEPT_ENVELOPES)(self._read)

    def of(self, call: PlainCall, agreed: Connection | str | None) -> Envelope | None:
        """None if the SDK would refuse the call.

        `agreed` is the connection that a handshake opened, or just its revision, or None in the modern era.
        """
        if not (meta := call.params.meta):
            return self._kept(b"{}", agreed)
        if "progressToken" in meta and progress_token_from_params({"_meta": meta}) is None:
            return None
        # The other keys are the client's own, and often differ in each call.
        said = encode_json({key: value for key, value in meta.items() if key.startswith(_RESERVED)})
        return (self._kept if len(said) <= _KEPT_ENVELOPE_BYTES else self._read)(said, agreed)

    def _read(self, said: bytes, agreed: Connection | str | None) -> Envelope | None:
        params = {"name": "", "_meta": from_json(said)}
        if agreed is None:
            route = classify_inbound_request({"method": METHOD, "params": params})
            if not isinstance(route, InboundModernRoute):
                return None
            connection = Connection.from_envelope(
                route.protocol_version, route.client_info, route.client_capabilities
            )
        elif _has_modern_envelope(params):
            return None
        else:
            connection = Connection.from_envelope(agreed, None, None) if isinstance(agreed, str) else agreed
        try:
            validate_client_request(METHOD, connection.protocol_version, params)
            types.CallToolRequestParams.model_validate(params, by_name=False)
        except (KeyError, ValueError):
            return None
        return Envelope(self._server, connection, takes_requests=isinstance(agreed, Connection))


class Channel(msgspec.Struct, eq=False):
    """One call's `DispatchContext`. Without `outbound`, the only way back to the client is the reply."""

    call: PlainCall
    envelope: Envelope
    outbound: Outbound | None = None
    is_cancelled: bool = False
    message_metadata: None = None

    @property
    def request_id(self) -> int | str:
        return self.call.id

    @property
    def progress_token(self) -> int | str | None:
        return self.call.params.meta.get("progressToken")

    @property
    def can_send_request(self) -> bool:
        return self.outbound is not None and not self.envelope.abilities.is_modern

    @property
    def transport(self) -> TransportContext:
        return TransportContext(kind="jsonrpc", can_send_request=self.can_send_request)

    @property
    def cancel_requested(self) -> anyio.Event:
        return anyio.Event()  # A cancelled call's task is interrupted instead.

    async def send_raw_request(self, method: str, params: Any, opts: Any = None) -> dict[str, Any]:
        if self.outbound is None:
            raise NoBackChannelError(method)
        return await self.outbound.send_raw_request(method, params, opts)

    async def notify(self, method: str, params: Any, opts: Any = None) -> None:
        if self.outbound is not None:
            await self.outbound.notify(method, params, opts)

    async def progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:
        if (token := self.progress_token) is not None:
            await self.notify("notifications/progress", progress_params(token, progress, total, message))

    async def reply(self, context: RequestContext) -> bytes | types.JSONRPCError:
        """The encoded result, or an error for the transport to write in its own way."""
        call, envelope = self.call, self.envelope
        params, abilities = call.params, envelope.abilities
        abilities.tell(context)
        if meta := params.meta:
            context.trace = trace_in(meta) or context.trace
            if "progressToken" in meta:
                context.progress = self.progress
        try:
            calls = envelope.server.calls
            result = envelope.shaped(
                await calls.answer(context, abilities, self._ask, params.name, params.arguments)
            )
            return restore_decimals(msgspec.json.encode({"jsonrpc": "2.0", "id": call.id, "result": result}))
        except Exception as error:
            return types.JSONRPCError(jsonrpc="2.0", id=call.id, error=modern_error_data(error))
        finally:
            self.outbound = None  # Nothing about a request may follow its answer.

    async def _ask(self, question: JsonObject) -> JsonObject:
        session = ServerSession(self, self.envelope.connection)
        return await self.envelope.server.ask(session, self.call.id, question)
