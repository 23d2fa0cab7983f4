"""An SDK server: on stdio, or with `PORT ERA` over HTTP, where `legacy` hides the modern protocol."""

import asyncio
import json
import sys

import uvicorn
from mcp import types
from mcp.server import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from starlette.responses import Response

NAMES = ["count", "wait", "waiting", "ask", "grow", "headers"]
FORM = {"type": "object", "properties": {"word": {"type": "string"}}}
bus, waiting = InMemorySubscriptionBus(), []


async def list_tools(ctx, params):
    return types.ListToolsResult(tools=[types.Tool(name=n, input_schema={"type": "object"}) for n in NAMES])


async def call_tool(ctx, params):
    modern, value = ctx.protocol_version >= "2026", ctx.protocol_version
    if params.name == "count":
        for step in (1, 2):
            await ctx.session.report_progress(step, 2, "counting")
    elif params.name == "wait":
        waiting.append(1)
        try:
            await asyncio.Event().wait()
        finally:
            waiting.pop()
    elif params.name == "waiting":
        value = len(waiting)
    elif params.name == "headers":
        value = dict(ctx.request.headers)
    elif params.name == "grow":
        NAMES.append("newcomer")
        await (bus.publish(ToolsListChanged()) if modern else ctx.session.send_tool_list_changed())
    elif not modern:
        value = (await ctx.session.elicit_form("Which?", FORM, ctx.request_id)).content
    elif params.request_state == "asked":
        value = params.input_responses["it"].content
    else:
        ask = types.ElicitRequest(
            params=types.ElicitRequestFormParams(message="Which?", requested_schema=FORM)
        )
        return types.InputRequiredResult(input_requests={"it": ask}, request_state="asked")
    return types.CallToolResult(content=[types.TextContent(text=json.dumps(value))])


server = Server(
    "sdk", on_list_tools=list_tools, on_call_tool=call_tool, on_subscriptions_listen=ListenHandler(bus)
)
web = server.streamable_http_app()


async def app(scope, receive, send):
    if sys.argv[2] == "legacy" and (b"mcp-method", b"server/discover") in scope.get("headers", ()):
        return await Response(status_code=400)(scope, receive, send)
    return await web(scope, receive, send)


async def on_stdio():
    async with stdio_server() as streams:
        await server.run(
            *streams, server.create_initialization_options(NotificationOptions(tools_changed=True))
        )


if len(sys.argv) > 1:
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
else:
    asyncio.run(on_stdio())
