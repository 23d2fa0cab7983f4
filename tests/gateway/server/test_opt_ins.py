"""`pin`, `read_tool`, and both modes from one process."""

import pytest
from mcp import Client

from support.documents import library, write
from support.gateways import body, streaming


@pytest.mark.slow
async def test_pins_the_read_tool_and_both_modes(tmp_path, api):
    write(tmp_path / "lib.json", library(4))
    text = 'pin = "lib_remove1"\nread_tool = true\nhttp.both_modes = true\n'
    text += f'[sources.lib]\nopenapi = "lib.json"\nbase_url = "{api.url}"'
    with streaming("--config", write(tmp_path / "rushlight.toml", text)) as server:
        async with Client(server.url) as client, Client(f"{server.url}/direct") as direct:
            *_, reader, pinned = (await client.list_tools()).tools
            assert (reader.name, reader.annotations.read_only_hint) == ("call_read_tool", True)
            assert (pinned.name, pinned.annotations.destructive_hint) == ("lib_remove1", True)
            assert len((await direct.list_tools()).tools) == 5

            refused = await client.call_tool(
                "call_read_tool", {"name": "lib_remove3", "arguments": {"id": "1"}}
            )
            assert body(refused)["error"]["code"] == "denied" and not api.requests
            assert body(await client.call_tool("lib_remove1", {"id": "1"})) == {"ok": True}

            api.answer(["row"] * 9_000)
            long = await client.call_tool("call_read_tool", {"name": "lib_read0", "arguments": {"id": "1"}})
            assert '"next":{"tool":"call_read_tool"' in long.content[-1].text
