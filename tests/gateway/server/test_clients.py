"""The SDK's own client, in both eras, over both transports."""

from contextlib import asynccontextmanager

import pytest
from mcp import Client, MCPError

from support.gateways import ERAS, body, stdio_client, streaming

pytestmark = [pytest.mark.parametrize("era", ERAS), pytest.mark.parametrize("transport", ["stdio", "http"])]


@asynccontextmanager
async def connected(transport, era, *args):
    if transport == "stdio":
        async with stdio_client(*args, mode=era) as client:
            yield client
    else:
        with streaming(*args) as server:
            async with Client(server.url, mode=era) as client:
                yield client


@pytest.mark.slow
async def test_three_steps_with_progress(transport, era, config, api):
    steps = []

    async def on_progress(done, total, message):
        steps.append(done)

    async with connected(transport, era, "--config", config) as client:
        assert client.protocol_version == ("2025-11-25" if era == "legacy" else "2026-07-28")
        assert "24 tools" in client.instructions
        assert len((await client.list_tools()).tools) == 3
        name = body(await client.call_tool("search_tools", {"query": "read loan room 4"}))["tools"][0]["name"]
        details = body(await client.call_tool("get_tool_details", {"name": name}))
        result = await client.call_tool("call_tool", {"name": name, "arguments": {"id": "a"}})
        await client.call_tool("call_tool", {"name": "own_count"}, progress_callback=on_progress)

    assert details["origin"] == "GET /records4/{id}"
    assert (body(result), api.last.target) == ({"ok": True}, "/records4/a")
    assert steps == [1, 2]


@pytest.mark.slow
async def test_direct_mode(transport, era, config, api):
    api.answer(["row"] * 9_000)
    async with connected(transport, era, "--config", config, "--mode", "direct") as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        long = await client.call_tool("lib_read0", {"id": "a"})
        with pytest.raises(MCPError) as unknown:
            await client.call_tool("lib_nothing", {})

    assert len(tools) == 26
    assert tools["lib_read0"].annotations.read_only_hint
    assert tools["lib_remove1"].annotations.destructive_hint
    assert '"next":{"tool":"read_result"' in long.content[-1].text
    assert unknown.value.code == -32602
