"""An HTTP upstream that answers a call as each test tells it to."""

import asyncio
import gzip
import json
from decimal import Decimal

import pytest
from mcp import types

from rushlight.policies.caller import Caller
from support.api import Api, Reply
from support.gateways import stdio_client

RESULTS = {
    "server/discover": {},
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
    "tools/list": {
        "tools": [{"name": "pay", "inputSchema": {"type": "object", "additionalProperties": True}}]
    },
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


@pytest.fixture
def with_sessions(upstream):
    """It numbers its sessions, and answers with `refusal` for one that is not in `sessions`."""

    def respond(request, usual=upstream.respond):
        if (session := request.headers.get("mcp-session-id")) and session not in upstream.sessions:
            return Reply("No valid session", upstream.refusal)
        if b'"ping"' in request.body:
            return Reply({"jsonrpc": "2.0", "id": request.json["id"], "result": {}})
        reply = usual(request)
        if b'"initialize"' in request.body:
            upstream.sessions.append(str(len(upstream.requests)))
            reply.headers["Mcp-Session-Id"] = upstream.sessions[-1]
        return reply

    upstream.respond, upstream.sessions = respond, []
    return upstream


def calls(upstream):
    return [request for request in upstream.requests if b'"tools/call"' in request.body]


async def gateway_to(started, upstream, **more):
    return await started({"up": {"mcp": upstream.url, **more}}, limits={"startup_seconds": 30})


@pytest.mark.parametrize("status", [200, 400, 404, 500, 504])
async def test_a_write_that_fails_is_not_repeated_and_says_that_it_was_sent(started, with_sessions, status):
    error = {"code": -32602, "message": "The session on Friday was not found"}
    with_sessions.on_call = lambda usual: Reply({"jsonrpc": "2.0", "id": usual["id"], "error": error}, status)

    said = (await (await gateway_to(started, with_sessions)).client().call("up_pay")).json["error"]

    assert "Friday" in said["message"] and "may have run" in said["message"] and not said["retryable"]
    assert len(calls(with_sessions)) == len(with_sessions.sessions) == 1


async def test_every_write_that_a_forgotten_session_refused_with_404_is_sent_again(started, with_sessions):
    client = (await gateway_to(started, with_sessions)).client()
    with_sessions.sessions, with_sessions.refusal = [], 404

    replies = await asyncio.gather(*(client.call("up_pay") for _ in range(4)))

    assert [reply.texts for reply in replies] == [["paid"]] * 4


@pytest.mark.parametrize("read_only", [False, True])
async def test_after_400_only_a_read_is_sent_again_and_the_session_is_renewed(
    started, with_sessions, read_only
):
    client = (await gateway_to(started, with_sessions, overrides={"pay": {"read_only": read_only}})).client()
    with_sessions.sessions, with_sessions.refusal = [], 400

    reply = await client.call("up_pay")

    assert ("paid" if read_only else "may have run") in reply.texts[0]
    assert len(calls(with_sessions)) == 1 + read_only
    assert (await client.call("up_pay")).texts == ["paid"]


async def test_each_caller_has_a_session_and_none_has_the_one_that_lists(started, with_sessions):
    gateway = await gateway_to(started, with_sessions)
    for name in ("ana", "ben", "ana"):
        await gateway.client(Caller("test", name)).call("up_pay")

    _, ana, ben = with_sessions.sessions
    assert [request.headers["mcp-session-id"] for request in calls(with_sessions)] == [ana, ben, ana]


async def test_a_server_without_sessions_costs_nothing_for_each_caller(started, upstream):
    upstream.on_call = lambda usual: Reply(usual, headers={"Set-Cookie": "who=ana"})
    gateway = await gateway_to(started, upstream, max_callers=1)
    for name in ("ana", "ben", "cy"):
        assert (await gateway.client(Caller("test", name)).call("up_pay")).texts == ["paid"]

    assert sum(b'"initialize"' in request.body for request in upstream.requests) == 1
    assert not any("cookie" in request.headers for request in upstream.requests)


async def test_a_broken_stream_is_resumed_and_numbers_keep_their_digits(started, upstream):
    def respond(request, usual=upstream.respond):
        if request.headers.get("last-event-id") != "7":
            return usual(request)
        result = f'{{"structuredContent":{calls(upstream)[0].body.decode()}}}'
        return Reply(f'data: {{"jsonrpc":"2.0","id":0,"result":{result}}}\n\n', 200, "text/event-stream")

    upstream.respond = respond
    upstream.on_call = lambda usual: Reply("id: 7\nretry: 1\ndata:\n\n", 200, "text/event-stream")
    client = (await gateway_to(started, upstream)).client()

    reply = await client.call("up_pay", {"n": Decimal("90071992547409.93")})

    assert '"n":90071992547409.93' in reply.texts[0] and len(calls(upstream)) == 1


async def test_a_redirect_is_followed_only_on_the_same_server(started, upstream):
    def respond(request, usual=upstream.respond):
        return usual(request) if request.path == "/mcp/" else Reply("", 307, headers={"Location": "/mcp/"})

    upstream.respond = respond
    client = (await gateway_to(started, upstream)).client()
    assert (await client.call("up_pay")).texts == ["paid"]
    with Api() as other:
        upstream.on_call = lambda usual: Reply("", 307, headers={"Location": other.url})
        assert "is not followed" in (await client.call("up_pay")).texts[0] and not other.requests
