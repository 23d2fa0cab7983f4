"""Large results wait for room in the byte budget, whatever their source."""

import asyncio

import pytest
from fastapi import FastAPI
from mcp import types
from mcp.server import Server

from rushlight.gateway.server.listener import listen, url_of
from rushlight.gateway.server.loopback_server import LoopbackServer
from support.documents import write

pytestmark = pytest.mark.slow

app = FastAPI()


@app.post("/text", operation_id="text")
async def text(size: int) -> str:
    return "x" * size


async def list_tools(ctx, params):
    schema = {"type": "object", "properties": {"size": {"type": "integer"}}}
    return types.ListToolsResult(tools=[types.Tool(name="text", input_schema=schema)])


async def call_tool(ctx, params):
    return types.CallToolResult(content=[types.TextContent(text="x" * params.arguments["size"])])


@pytest.fixture(params=["asgi", "http", "mcp"])
async def source(request, tmp_path):
    if request.param == "asgi":
        yield {"asgi": app}
        return
    mcp = Server("s", on_list_tools=list_tools, on_call_tool=call_tool)
    served = app if request.param == "http" else mcp.streamable_http_app()
    with listen("127.0.0.1", 0) as listener:
        server, url = LoopbackServer(served), url_of(listener)
        server.config.lifespan = "on"
        serving = asyncio.create_task(server.serve([listener]))
        if request.param == "http":
            yield {"openapi": str(write(tmp_path / "api.json", app.openapi())), "base_url": url}
        else:
            yield {"mcp": f"{url}/mcp"}
        server.should_exit = True
        await serving


async def test_large_results_wait_while_small_ones_pass(source, started):
    gateway = await started({"s": source}, limits={"in_flight_bytes": 100_000, "startup_seconds": 60})
    client, budget = gateway.client(), gateway.snapshot.budget

    with budget.holding("someone else") as other:
        await other.take(200_000)
        large = [asyncio.create_task(client.call("s_text", {"size": 500_000})) for _ in range(4)]
        assert not (await client.call("s_text", {"size": 10})).failed
        assert not (await asyncio.wait(large, timeout=0.5))[0]

    assert all(reply.note["total_bytes"] >= 500_000 for reply in await asyncio.gather(*large))
    assert budget.used == 0
