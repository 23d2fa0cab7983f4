"""The tools as an SDK `Server`, for both protocol eras."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import CallNext, HandlerResult, NotificationOptions, Server, ServerRequestContext
from mcp.server.models import InitializationOptions
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.subscriptions import PromptsListChanged, ResourcesListChanged
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import json_size
from rushlight.gateway.calls import Question
from rushlight.gateway.events.event import RequestEvent
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.server.conversation import converse, elicit, read_request, trace_of
from rushlight.gateway.server.exact_json import mark_decimals
from rushlight.gateway.server.explorer.mcp_app import app_contents, app_resource, may_show_app, offer_app
from rushlight.gateway.server.http_scope import ARGUMENTS
from rushlight.gateway.server.revisions import known_block, knows_all_content
from rushlight.gateway.server.tool_calls import ToolCalls, check_headers_in
from rushlight.gateway.system.tasks import Tasks
from rushlight.gateway.tools.approval_links import RESUME
from rushlight.gateway.tools.builtins import BUILTINS
from rushlight.gateway.tools.explore import APP_URI, EXPLORE_TOOL
from rushlight.gateway.tools.request import RequestContext
from rushlight.gateway.tools.snapshot import Snapshot
from rushlight.gateway.tools.source_instructions import direct_instructions
from rushlight.gateway.tools.tool_list import instructions, list_tools

Context = ServerRequestContext[Any]

_OPENINGS = ("initialize", "server/discover")
_EXTRAS: dict[str, type[types.RequestParams]] = {
    "resources/list": types.PaginatedRequestParams,
    "resources/templates/list": types.PaginatedRequestParams,
    "resources/read": types.ReadResourceRequestParams,
    "prompts/list": types.PaginatedRequestParams,
    "prompts/get": types.GetPromptRequestParams,
}


class McpServer(Server[Any]):
    """`context_for` says who is calling. `connected` is whether handshake-era clients keep a connection."""

    def __init__(
        self,
        gateway: Gateway,
        context_for: Callable[[Context], RequestContext],
        *,
        direct: bool,
        connected: bool,
    ) -> None:
        self._gateway, self._context_for = gateway, context_for
        self._direct, self._connected = direct, connected
        self.calls = ToolCalls(gateway.runtime, direct=direct)
        self._bus = InMemorySubscriptionBus()
        self.subscriptions = ListenHandler(self._bus)
        super().__init__(
            "rushlight",
            version=version("rushlight"),
            on_subscriptions_listen=self.subscriptions,
            # Without this the SDK lists every tool before each call. It does not know the caller,
            # so giving it real schemas would let a header error reveal a hidden tool.
            # `authorize` checks the headers instead, once it has found the tool visible.
            get_tool_input_schema=lambda name: None,
        )
        self.add_request_handler("tools/list", types.PaginatedRequestParams, self._list_tools)
        self.add_request_handler("tools/call", types.CallToolRequestParams, self._call_tool)
        for method, params in _EXTRAS.items():
            self.add_request_handler(method, params, self._serve_extra)
        self.add_notification_handler("notifications/initialized", types.NotificationParams, self._greet)
        self._offers_app = gateway.settings.app and not direct
        if self._offers_app:
            offer_app(self)
        self.middleware[:] = [self._instruct]
        self._listening: dict[Any, set[str]] = {}
        """Each session, with what it was offered beside tools."""
        self._announcing = Tasks()
        gateway.runtime.subscribe(self._announce_change)

    def create_initialization_options(self, *args: Any, **kwargs: Any) -> InitializationOptions:
        tells = self._connected
        options = NotificationOptions(tools_changed=tells, resources_changed=tells, prompts_changed=tells)
        return super().create_initialization_options(options)

    def _announce_change(self, before: Snapshot, after: Snapshot) -> None:
        """Tell clients that their list of tools may be different now."""
        old, new = before.settings, after.settings
        if (before.extras or after.extras) and (old != new or not _are_same(before.extras, after.extras)):
            self._announcing.spawn(self._announce_extras())
        if not (
            self._direct
            or old.pin
            or new.pin
            or old.read_only != new.read_only
            or old.read_tool != new.read_tool
        ):
            return
        self._announcing.spawn(self._announce())

    async def _announce(self) -> None:
        await self._bus.publish(ToolsListChanged())
        await asyncio.gather(*(s.send_tool_list_changed() for s in self._listening), return_exceptions=True)

    async def _announce_extras(self) -> None:
        await self._bus.publish(ResourcesListChanged())
        await self._bus.publish(PromptsListChanged())
        sends = [
            session.send_resource_list_changed()
            if kind == "resources"
            else session.send_prompt_list_changed()
            for session, kinds in self._listening.items()
            for kind in kinds
        ]
        await asyncio.gather(*sends, return_exceptions=True)

    async def _offered(self, ctx: Context) -> set[str]:
        """Which of "resources" and "prompts" this caller has."""
        snapshot, own = self._gateway.snapshot, {"resources"} if self._offers_app else set()
        if not snapshot.extras:
            return own | snapshot.awaited_extras
        from rushlight.gateway.tools.extras import offered

        return own | await offered(snapshot, self._context_for(ctx).caller)

    async def _greet(self, ctx: Context, params: Any) -> None:
        # The bus reaches only modern clients.
        if self._connected and ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            self._listening[ctx.session] = await self._offered(ctx)
            ctx.session._connection.exit_stack.callback(self._listening.pop, ctx.session, None)

    async def _instruct(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """The SDK has one text and one set of capabilities; ours name only what this caller may see."""
        result = await call_next(ctx)
        if ctx.method in _OPENINGS and isinstance(result, dict):
            caller = self._context_for(ctx).caller
            snapshot, capabilities = self._gateway.snapshot, result["capabilities"]
            if text := instructions(snapshot, caller, self._direct) or await direct_instructions(
                snapshot, caller
            ):
                result["instructions"] = text
            capabilities["resources"].pop("subscribe", None)
            for kind in {"resources", "prompts"} - await self._offered(ctx):
                del capabilities[kind]
        return result

    async def _list_tools(self, ctx: Context, params: types.PaginatedRequestParams) -> JsonObject:
        snapshot, context = self._gateway.snapshot, self._context_for(ctx)
        caller = context.caller
        event = RequestEvent(caller, "list", trace=trace_of(ctx))
        with snapshot.events.observe(event):
            try:
                tools, cursor = await list_tools(snapshot, caller, self._direct, params.cursor)
                if self._direct and cursor is None and not snapshot.hooks.is_empty and context.own_links():
                    tools.append(BUILTINS[RESUME].descriptor)
                if self._offers_app and may_show_app(ctx):
                    tools.append(EXPLORE_TOOL)
                event.outcome, event.size = "ok", json_size(tools) if snapshot.events.is_active else 0
            except ToolError as error:
                event.outcome = error.code
                raise MCPError(types.INVALID_PARAMS, error.message) from None
        return {
            "tools": mark_decimals(tools),
            "nextCursor": cursor,
            "resultType": "complete",
            "ttlMs": 0,
            "cacheScope": "private",
        }

    async def _serve_extra(self, ctx: Context, params: Any) -> JsonObject:
        if ctx.method.partition("/")[0] not in await self._offered(ctx):
            raise MCPError(types.METHOD_NOT_FOUND, "Method not found", ctx.method)
        if self._offers_app and ctx.method == "resources/read" and params.uri == APP_URI:
            return app_contents()
        from rushlight.gateway.server.extras import answer

        context = self._context_for(ctx)
        context.direct = self._direct
        read_request(ctx, params, context)

        async def attempt() -> JsonObject | Question:
            return await answer(self._gateway.snapshot, context, ctx.method, params)

        try:
            ask = partial(self.ask, ctx.session, ctx.request_id)
            reply = await converse(await attempt(), attempt, context, ask)
        except MCPError as error:
            # No model reads this error, and a client shows the person only its message.
            if (
                isinstance(data := error.data, dict)
                and data.get("code") == "sign_in_required"
                and "url" in data
            ):
                raise MCPError(error.code, f"Connect your account first: {data['url']}", data) from None
            raise
        if self._offers_app and ctx.method == "resources/list" and not params.cursor:
            reply["resources"].insert(0, app_resource())
        if not knows_all_content(ctx.protocol_version):
            for message in reply.get("messages", ()):
                message["content"] = known_block(message["content"], ctx.protocol_version)
        return {"resultType": "complete"} | reply

    async def _call_tool(self, ctx: Context, params: types.CallToolRequestParams) -> JsonObject:
        if ctx.request is not None:
            if ARGUMENTS not in ctx.request.scope:  # The SDK reads more than JSON, such as NaN.
                raise MCPError(types.PARSE_ERROR, "Parse error")
            params.arguments = ctx.request.scope[ARGUMENTS]
        context, arguments = self._context_for(ctx), params.arguments or {}
        client = read_request(ctx, params, context)
        if client.is_modern and ctx.request is not None:
            check_headers_in(context, params.name, arguments, ctx.request.headers)
        ask = partial(self.ask, ctx.session, ctx.request_id)
        return await self.calls.answer(context, client, ask, params.name, arguments)

    async def ask(
        self, session: ServerSession, request_id: int | str | None, question: JsonObject
    ) -> JsonObject:
        return await elicit(session, request_id, self._gateway.snapshot.limits.approval_seconds, question)


def _are_same(before: Mapping[str, object], after: Mapping[str, object]) -> bool:
    """By identity: a source's new version may list other resources through the same operations."""
    return before.keys() == after.keys() and all(before[name] is after[name] for name in before)
