"""The door as an SDK `Server`, for both protocol eras."""

import asyncio
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import CallNext, HandlerResult, NotificationOptions, Server, ServerRequestContext
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.inbound import validate_mcp_param_headers
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import json_size
from rushlight.gateway.calls import Question
from rushlight.gateway.door.descriptors import instructions, list_tools
from rushlight.gateway.door.exchange import BadRequest, Exchange
from rushlight.gateway.door.exploring import EXPLORE_TOOL
from rushlight.gateway.door.facade import UnlistedTool, answer
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.observing.account import Account
from rushlight.gateway.server.app import may_show_app, offer_app

Context = ServerRequestContext[Any]

_OPENINGS = ("initialize", "server/discover")
_TRACE_PARENT = re.compile(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_TRACE_STATE = re.compile(r"[!-~][ -~]{0,511}")
_MAX_QUESTIONS = 20  # In one call. An operation that asks more is going round in circles.


class McpServer(Server[Any]):
    """`exchange_for` says who is calling. `connected` is whether handshake-era clients keep a connection."""

    def __init__(
        self, gateway: Gateway, exchange_for: Callable[[Context], Exchange], *, direct: bool, connected: bool
    ) -> None:
        self._gateway, self._exchange_for = gateway, exchange_for
        self._direct, self._connected = direct, connected
        self._bus = InMemorySubscriptionBus()
        self.subscriptions = ListenHandler(self._bus)
        super().__init__(
            "rushlight",
            version=version("rushlight"),
            on_subscriptions_listen=self.subscriptions,
            # Without this the SDK lists every tool before each call. It does not know the caller,
            # so giving it real schemas would let a header error reveal a hidden tool.
            # The door checks the headers instead, once it has found the tool visible.
            get_tool_input_schema=lambda name: None,
        )
        self.add_request_handler("tools/list", types.PaginatedRequestParams, self._list_tools)
        self.add_request_handler("tools/call", types.CallToolRequestParams, self._call_tool)
        self.add_notification_handler("notifications/initialized", types.NotificationParams, self._greet)
        self._offers_app = gateway.settings.app and not direct
        if self._offers_app:
            offer_app(self)
        self.middleware[:] = [self._instruct]
        self._listening: set[Any] = set()
        self._announcing: set[asyncio.Task[None]] = set()
        self._settings = gateway.settings
        gateway.listeners.append(self._announce_change)

    def create_initialization_options(self, *args: Any, **kwargs: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=self._connected))

    def _announce_change(self) -> None:
        """Tell clients that their list of tools may be different now."""
        old, new = self._settings, self._gateway.settings
        self._settings = new
        if not (
            self._direct
            or old.pin
            or new.pin
            or old.read_only != new.read_only
            or old.read_tool != new.read_tool
        ):
            return
        task = asyncio.create_task(self._announce())
        self._announcing.add(task)
        task.add_done_callback(self._announcing.discard)

    async def _announce(self) -> None:
        await self._bus.publish(ToolsListChanged())
        await asyncio.gather(*(s.send_tool_list_changed() for s in self._listening), return_exceptions=True)

    async def _greet(self, ctx: Context, params: Any) -> None:
        # The bus reaches only modern clients.
        if self._connected and ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            self._listening.add(ctx.session)
            ctx.session._connection.exit_stack.callback(self._listening.discard, ctx.session)

    async def _instruct(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """The SDK has one text for everybody; ours names only what this caller may see."""
        result = await call_next(ctx)
        if ctx.method in _OPENINGS and isinstance(result, dict):
            caller = self._exchange_for(ctx).caller
            if text := instructions(self._gateway.edition, caller, self._direct):
                result["instructions"] = text
        return result

    async def _list_tools(self, ctx: Context, params: types.PaginatedRequestParams) -> JsonObject:
        edition, caller = self._gateway.edition, self._exchange_for(ctx).caller
        account = Account(caller, "list")
        with edition.observer.observing(account, _trace_of(ctx)):
            try:
                tools, cursor = await list_tools(edition, caller, self._direct, params.cursor)
                if self._offers_app and may_show_app(ctx):
                    tools.append(EXPLORE_TOOL)
                account.outcome, account.size = "ok", json_size(tools) if edition.observer.is_active else 0
            except ToolError as error:
                account.outcome = error.code
                raise MCPError(types.INVALID_PARAMS, error.message) from None
        return {
            "tools": tools,
            "nextCursor": cursor,
            "resultType": "complete",
            "ttlMs": 0,
            "cacheScope": "private",
        }

    async def _call_tool(self, ctx: Context, params: types.CallToolRequestParams) -> JsonObject:
        modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
        exchange = self._exchange_for(ctx)
        exchange.direct = self._direct
        exchange.progress = ctx.session.report_progress
        exchange.trace = _trace_of(ctx)
        exchange.cannot_ask = _why_not_ask(ctx, modern)
        if modern and ctx.request is not None:
            exchange.check_headers = partial(_check_headers, params, ctx.request.headers)
        if modern:
            exchange.state, exchange.client_holds_state = params.request_state, True
            responses = (params.input_responses or {}).items()
            exchange.answers = {key: _plain(r) for key, r in responses if isinstance(r, types.ElicitResult)}

        for _ in range(_MAX_QUESTIONS):
            try:
                outcome = await answer(self._gateway.edition, exchange, params.name, params.arguments or {})
            except UnlistedTool as error:
                raise MCPError(types.INVALID_PARAMS, str(error)) from None
            except BadRequest as error:
                code = types.HEADER_MISMATCH if isinstance(error, _HeaderMismatch) else types.INVALID_PARAMS
                raise MCPError(code, error.message) from None
            if not isinstance(outcome, Question):
                return _complete(outcome, modern)
            if modern:
                requests = {k: {"method": "elicitation/create", "params": a} for k, a in outcome.asks.items()}
                return {
                    "resultType": "input_required",
                    "inputRequests": requests,
                    "requestState": outcome.state,
                }
            exchange.answers = {key: await self._ask(ctx, ask) for key, ask in outcome.asks.items()}
            exchange.state = outcome.state
        raise MCPError(types.INTERNAL_ERROR, "The tool asked too many questions.")

    async def _ask(self, ctx: Context, ask: JsonObject) -> JsonObject:
        with suppress(TimeoutError, MCPError, ValueError):
            async with asyncio.timeout(self._gateway.edition.limits.approval_seconds):
                session = ctx.session
                return _plain(
                    await session.elicit_form(ask["message"], ask["requestedSchema"], ctx.request_id)
                )
        return {"action": "cancel"}


class _HeaderMismatch(BadRequest):
    pass


def _check_headers(
    params: types.CallToolRequestParams, headers: Mapping[str, str], name: str, schema: JsonObject
) -> None:
    # Through call_tool, the client has seen no schema that asks for headers.
    if name == params.name and (fault := validate_mcp_param_headers(schema, params.arguments or {}, headers)):
        raise _HeaderMismatch("invalid_arguments", fault.message)


def _trace_of(ctx: Context) -> dict[str, str]:
    """W3C trace context, from the request's `_meta` or its headers. It goes upstream, so it is checked."""
    for carrier in (ctx.meta, ctx.request and ctx.request.headers):
        if carrier and _TRACE_PARENT.fullmatch(parent := str(carrier.get("traceparent"))):
            state = carrier.get("tracestate")
            sound = isinstance(state, str) and _TRACE_STATE.fullmatch(state)
            return {"traceparent": parent, "tracestate": str(state)} if sound else {"traceparent": parent}
    return {}


def _why_not_ask(ctx: Context, modern: bool) -> str | None:
    if not modern and not ctx.session.can_send_request:
        return "this client's protocol can ask the user only with [http] stateful = true on the gateway"
    capabilities = ctx.session.client_capabilities
    elicitation = capabilities.elicitation if capabilities else None
    if elicitation is None or (elicitation.url is not None and elicitation.form is None):
        return "this client cannot ask the user (it does not support elicitation)"
    return None


def _plain(response: types.ElicitResult) -> JsonObject:
    return response.model_dump(include={"action", "content"}, exclude_none=True)


def _complete(reply: JsonObject, modern: bool) -> JsonObject:
    if modern:
        reply["resultType"] = "complete"
    elif not isinstance(structured := reply.get("structuredContent", {}), dict):
        reply["structuredContent"] = {"result": structured}  # That era allows only an object.
    return reply
