"""Scripts through each interface, with the SDK's own client."""

import json
from contextlib import AsyncExitStack

import pytest
from mcp import Client, types

from support.documents import library, write
from support.gateways import ERAS, body, command, stdio_client, streaming

pytestmark = pytest.mark.slow

CODE = "call('lib_read0', {'id': 'a'})\nlen(call_each('lib_remove1', [{'id': i} for i in 'xy']))"


@pytest.fixture
def config(tmp_path, api):
    write(tmp_path / "lib.json", library(4))
    policy = '[policy]\ndefault = "allow"\nrules = [{ effect = "confirm", operations = "lib_remove1" }]'
    source = f'[sources.lib]\nopenapi = "lib.json"\nbase_url = "{api.url}"'
    return write(tmp_path / "rushlight.toml", f"http.stateful = true\n{source}\n{policy}")


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_script_reports_progress_and_is_approved_once(transport, era, config, api):
    asked, steps = [], []

    async def approve(context, params):
        asked.append(params.message)
        return types.ElicitResult(action="accept", content={"confirm": True})

    async def on_progress(done, total, message):
        steps.append((done, message))

    options = {"mode": era, "elicitation_callback": approve}
    async with AsyncExitStack() as stack:
        if transport == "stdio":
            client = stdio_client("--config", config, **options)
        else:
            client = Client(stack.enter_context(streaming("--config", config)).url, **options)
        await stack.enter_async_context(client)
        call = {"name": "script", "arguments": {"code": CODE}}
        result = await client.call_tool("call_tool", call, progress_callback=on_progress)

    assert body(result) == 2 and len(asked) == 1
    assert [request.target for request in api.requests] == ["/records0/a", "/records1/x", "/records1/y"]
    assert steps == [(1, "lib_read0"), (2, "lib_remove1"), (3, "lib_remove1")]


def test_the_commands_print_a_scripts_value_and_a_selection(config, tmp_path):
    (tmp_path / "a.py").write_bytes("\ufeffr = call('lib_read0', {'id': 'é'})\r\n[r] * 3000\r\n".encode())

    done = command("script", tmp_path / "a.py", "--config", config)
    refused = command("script", "-", "--config", config, input=CODE)
    selected = command("call", "lib_read0", '{"id":"a"}', "--select", "ok", "--config", config)

    assert json.loads(done.stdout) == [{"ok": True}] * 3000
    assert refused.returncode == 1 and "must approve" in refused.stderr
    assert selected.stdout == "true\n"
    assert "cannot read" in command("script", tmp_path / "none.py", "--config", config).stderr
