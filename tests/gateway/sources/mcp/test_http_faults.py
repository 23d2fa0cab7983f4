"""An HTTP upstream that answers a call as each test tells it to."""

import gzip
import json

import pytest
from mcp import types

from support.api import Api, Reply
from support.gateways import stdio_client

RESULTS = {
    "server/discover": {},
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
    "tools/list": {"tools": [{"name": "pay", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "paid"}]},
}


@pytest.fixture
def upstream():
    def respond(request):
        if request.method != "POST":
            return Reply("", 405)
        if "id" not in (message := request.json):
            return Reply("", 202)
        usual = {"jsonrpc": "2.0", "id": message["id"], "result": RESULTS[message["method"]]}
        return api.on_call(usual) if message["method"] == "tools/call" else Reply(usual)

    with Api() as api:
        api.respond, api.on_call = respond, Reply
        yield api


@pytest.mark.parametrize("compressed", [False, True])
async def test_a_plain_reply_is_bounded_and_the_connection_lives_on(started, upstream, compressed):
    def padded(usual):
        body = json.dumps(usual).encode() + b" " * 2_000_000
        return Reply(gzip.compress(body), headers={"Content-Encoding": "gzip"}) if compressed else Reply(body)

    limits = {"result_bytes": 1_000_000, "startup_seconds": 30}
    client = (await started({"up": {"mcp": upstream.url}}, limits=limits)).client()
    upstream.on_call = padded
    error = (await client.call("up_pay")).json["error"]
    upstream.on_call = Reply

    assert "over 1,000,000 bytes" in error["message"] and not error["retryable"]
    assert (await client.call("up_pay")).texts == ["paid"]
    assert sum(b'"initialize"' in request.body for request in upstream.requests) == 1


async def test_a_stream_that_cannot_be_resumed_is_not_called_unsent(started, upstream):
    def begin_and_go(usual):
        upstream._server.shutdown()
        upstream._server.socket.close()
        return Reply("id: 1\nretry: 10\ndata:\n\n", 200, "text/event-stream", {"Connection": "close"})

    def closing(request, respond=upstream.respond):
        reply = respond(request)
        reply.headers["Connection"] = "close"
        return reply

    upstream.respond, upstream.on_call = closing, begin_and_go
    client = (await started({"up": {"mcp": upstream.url}}, limits={"startup_seconds": 30})).client()
    error = (await client.call("up_pay")).json["error"]

    assert "outcome is unknown" in error["message"] and not error["retryable"]


@pytest.mark.slow
async def test_answers_to_no_question_are_not_passed_on(upstream, tmp_path):
    (file := tmp_path / "rushlight.toml").write_text(
        f'sources.up.mcp = "{upstream.url}"\nlimits.startup_seconds = 30'
    )
    answers = {"sure": types.ElicitResult(action="accept", content={})}

    async def never(context, params):
        raise AssertionError("Nothing was asked")

    async with stdio_client("--config", file, elicitation_callback=never) as client:
        reply = await client.call_tool("call_tool", {"name": "up_pay"}, input_responses=answers)

    assert reply.content[0].text == "paid"
    assert not any(b"inputResponses" in request.body for request in upstream.requests)
