"""An SDK server with sessions, as a program: `remote_server.py PORT FOLDER`."""

import asyncio
import os
import sys
from pathlib import Path

import uvicorn
from mcp import types
from mcp.server import Server

REGIONAL = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}


async def list_tools(ctx, params):
    return types.ListToolsResult(tools=[types.Tool(name="écho", input_schema=REGIONAL)])


async def call_tool(ctx, params):
    text = ctx.request.headers.get("x-key", "done")
    await ctx.session.report_progress(1, 2)
    if params.name == "ask":
        text = (
            await ctx.session.elicit_form("Sure?", {"type": "object", "properties": {}}, ctx.request_id)
        ).action
    elif params.name == "die":
        with Path(sys.argv[2], "deaths").open("a") as deaths:
            deaths.write("x")
        os._exit(1)
    elif params.name == "wait":
        try:
            await asyncio.Event().wait()
        finally:
            Path(sys.argv[2], "cancelled").touch()
    return types.CallToolResult(content=[types.TextContent(text=text)])


def app(**options):
    return Server("remote", on_list_tools=list_tools, on_call_tool=call_tool).streamable_http_app(**options)


if __name__ == "__main__":
    uvicorn.run(app(), port=int(sys.argv[1]), log_level="critical")
