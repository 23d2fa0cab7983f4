"""The short way for a plain call answers as the SDK's transport does."""

import asyncio
import json

import httpx2
import pytest

from rushlight.gateway import Registry
from rushlight.gateway.server.http import fast_path
from rushlight.gateway.server.http.app import HttpApp
from support.http import request

registry = Registry()


@registry.operation
async def nap(seconds: float = 0) -> list[str]:
    await asyncio.sleep(seconds)
    return ["räv"]


def legacy(params):
    options = request("tools/call", params)
    options["json"]["params"] = params
    options["headers"] = {"Accept": options["headers"]["Accept"], "Mcp-Protocol-Version": "2025-11-25"}
    return options


async def answered(gateway, options, content_type="application/json"):
    app = HttpApp(gateway, "http://localhost:80")
    async with app.running(), httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as client:
        headers = options["headers"] | {"Content-Type": content_type}
        response = await client.post("http://localhost/mcp", json=options["json"], headers=headers)
    return response, json.loads(
        response.text.rpartition("data:")[2] if "event:" in response.text else response.text
    )


@pytest.mark.parametrize(
    "spell", [legacy, lambda params: request("tools/call", params)], ids=["legacy", "modern"]
)
@pytest.mark.parametrize(
    "params",
    [
        {"name": "call_tool", "arguments": {"name": "own_nap"}},
        {"name": "call_tool", "arguments": {"name": "absent"}},
        {"name": "call_tool", "arguments": "text"},
        {"name": "call_read_tool"},
    ],
    ids=["a result", "a tool's error", "malformed", "an unknown tool"],
)
async def test_both_ways_give_the_same_answer(started, spell, params):
    gateway = await started({"own": registry})

    short, short_reply = await answered(gateway, spell(params))
    long, long_reply = await answered(gateway, spell(params), "application/json; charset=utf-8")

    assert (short.status_code, short_reply) == (long.status_code, long_reply)
    assert short.headers["content-type"] == "application/json"


@pytest.mark.slow
async def test_a_long_call_keeps_its_connection_alive(started, monkeypatch):
    monkeypatch.setattr(fast_path, "_PING_SECONDS", 0.01)
    call = {"name": "call_tool", "arguments": {"name": "own_nap", "arguments": {"seconds": 0.5}}}

    response, reply = await answered(await started({"own": registry}), legacy(call))

    assert response.text.startswith(": ping") and reply["result"]["content"][0]["text"] == '["räv"]'
