"""`Mcp-Param-*` headers, where the suite does not look: hidden tools and compact mode."""

from pathlib import Path
from shutil import copy

import httpx2
import pytest

from support.gateways import streaming

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
CONFIG = """
pin = ["*_routed"]
sources.shown.python = "suite_tools:registry"
sources.hidden.python = "suite_tools:registry"
policy.rules = [{ effect = "allow", operations = ["shown_*"] }]
"""


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    folder = tmp_path_factory.mktemp("headers")
    copy(Path(__file__).with_name("suite_tools.py"), folder)
    (folder / "rushlight.toml").write_text(CONFIG)

    def call(name, arguments, region=None):
        headers = {
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": "2026-07-28",
            "Mcp-Method": "tools/call",
            "Mcp-Name": name,
        } | ({"Mcp-Param-Region": region} if region else {})
        params = {"name": name, "arguments": arguments, "_meta": META}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return httpx2.post(gateway.url, json=request, headers=headers, trust_env=False, timeout=30)

    with streaming("--config", folder / "rushlight.toml") as gateway:
        yield call


@pytest.mark.slow
def test_a_pinned_tool_needs_its_header(call):
    assert call("shown_routed", {"region": "eu"}, "eu").json()["result"]["content"][0]["text"] == "eu"
    for region in ("us", None):
        reply = call("shown_routed", {"region": "eu"}, region)
        assert (reply.status_code, reply.json()["error"]["code"]) == (400, -32020)


def test_a_wrong_header_does_not_reveal_a_hidden_tool(call):
    hidden, absent = (call(name, {"region": "eu"}, "us") for name in ("hidden_routed", "absent_routed"))
    assert hidden.json()["error"]["code"] == -32602
    assert (hidden.status_code, hidden.text.replace("hidden", "absent")) == (absent.status_code, absent.text)


def test_call_tool_needs_no_header(call):
    reply = call("call_tool", {"name": "shown_routed", "arguments": {"region": "eu"}})
    assert reply.json()["result"]["content"][0]["text"] == "eu"
