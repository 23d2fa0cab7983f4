"""A number that a float would change reaches the call path, and comes back in `structuredContent`."""

import json
from decimal import Decimal

import httpx2
import pytest

from rushlight.catalogue.text import encode_json, from_json
from rushlight.gateway import McpApp
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.server import tool_calls
from rushlight.gateway.server.explorer import page
from rushlight.gateway.server.http.app import HttpApp
from rushlight.policies.caller import Caller
from support.documents import write
from support.gateways import RUSHLIGHT, raw_stdio
from support.http import request

NUMBERS = {"eth": Decimal("1.000000000000000001"), "more": [Decimal("-1E+400"), 0.1, 10**30, "1.10"]}
LARGE = NUMBERS | {"padding": "x" * 200_000}
HEADERS = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
LEGACY = {"Mcp-Protocol-Version": "2025-11-25"}
ECHOING = """
from rushlight.gateway import Gateway, Registry, serve
from rushlight.gateway.server import tool_calls

async def echo(snapshot, context, tool, arguments):
    return {"content": [], "structuredContent": arguments}

tool_calls.dispatch = echo
serve(Gateway({"own": Registry()}))
"""


@pytest.fixture(autouse=True)
def echoing(monkeypatch):
    """Only the transports are under test here: each kind of source has tests of its own."""

    async def echo(snapshot, context, tool, arguments):
        return {"content": [], "structuredContent": arguments}

    monkeypatch.setattr(tool_calls, "dispatch", echo)
    monkeypatch.setattr(page, "dispatch", echo)


def http(app):
    return httpx2.AsyncClient(
        transport=httpx2.ASGITransport(app), base_url="http://localhost", headers=HEADERS
    )


async def echoed(client, arguments, era, meta=None):
    options = request("tools/call", {"name": "call_tool", "arguments": arguments}, meta=meta)
    if era != "modern":
        options["json"]["params"]["_meta"], options["headers"] = meta or {}, LEGACY
    if era == "stateful":
        params = {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "t", "version": "1"},
        }
        opened = await client.post("/mcp", json=options["json"] | {"method": "initialize", "params": params})
        options["headers"] = LEGACY | {"Mcp-Session-Id": opened.headers["mcp-session-id"]}
    response = await client.post("/mcp", content=encode_json(options["json"]), headers=options["headers"])
    assert int(response.headers.get("content-length", len(response.content))) == len(response.content)
    return from_json(response.text.rpartition("data:")[2])["result"]["structuredContent"]


@pytest.mark.parametrize("arguments", [NUMBERS, LARGE], ids=["small", "large"])
@pytest.mark.parametrize("meta", [None, {"progressToken": 1}], ids=["fast path", "SDK"])
@pytest.mark.parametrize("era", ["modern", "legacy", "stateful"])
async def test_over_http(started, era, meta, arguments):
    app = HttpApp(await started(http={"stateful": era == "stateful"}), "http://localhost:80")
    async with app.running(), http(app) as client:
        assert await echoed(client, arguments, era, meta) == arguments


async def test_mounted():
    app = McpApp(Gateway(), identify=lambda request: Caller("test", "ada"))
    async with app.lifespan(), http(app) as client:
        assert await echoed(client, NUMBERS, "modern") == NUMBERS


async def test_in_the_explorer(started):
    app = page.ExplorerPage(await started(), "http://localhost:80")
    async with http(app) as client:
        asked = encode_json({"name": "call_tool", "arguments": NUMBERS})
        response = await client.post("/tool", content=asked, headers={"Authorization": f"Bearer {app.token}"})

    assert from_json(response.content)["structuredContent"] == NUMBERS


async def test_a_call_that_is_not_json_is_refused(started):
    app = HttpApp(await started(), "http://localhost:80")
    options = request("tools/call", {"name": "call_tool", "arguments": {"n": float("nan")}})
    async with app.running(), http(app) as client:
        response = await client.post("/mcp", content=json.dumps(options["json"]), headers=options["headers"])

    assert response.json()["error"]["code"] == -32700


@pytest.mark.slow
def test_over_stdio_where_a_small_call_does_not_overtake_a_large_one(tmp_path):
    with raw_stdio(write(tmp_path / "echoing.py", ECHOING), program=RUSHLIGHT[:1]) as raw:
        calls = [
            {
                "jsonrpc": "2.0",
                "id": n,
                "method": "tools/call",
                "params": {"name": "x", "arguments": arguments},
            }
            for n, arguments in enumerate([LARGE, NUMBERS])
        ]
        raw.send(b"\n".join(map(encode_json, calls)))

        assert [from_json(raw.output.next())["result"]["structuredContent"] for _ in calls] == [
            LARGE,
            NUMBERS,
        ]
