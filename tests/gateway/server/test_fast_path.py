"""The short way for a plain call answers as the SDK's transport does."""

import asyncio
import json
import subprocess
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rushlight.gateway import Registry, Result
from rushlight.gateway.server.http import fast_path
from rushlight.gateway.server.http.app import HttpApp
from support.documents import write
from support.gateways import RUSHLIGHT, WAIT_SECONDS, Lines, eventually, spawned
from support.http import request

registry = Registry()


@registry.operation
async def nap(seconds: float = 0) -> list[str]:
    await asyncio.sleep(seconds)
    return ["räv"]


@registry.operation
async def blocks(content: list[dict]) -> Result:
    return Result(content)


def legacy(params):
    options = request("tools/call", params)
    options["json"]["params"] = params
    options["headers"] = {"Accept": options["headers"]["Accept"], "Mcp-Protocol-Version": "2025-11-25"}
    return options


BOTH_ERAS = pytest.mark.parametrize(
    "spell", [legacy, lambda params: request("tools/call", params)], ids=["legacy", "modern"]
)


def put(message, place, value):
    reduce(lambda holder, key: holder.setdefault(key, {}), place[:-1], message)[place[-1]] = value


async def answered(gateway, options, content_type="application/json"):
    app = HttpApp(gateway, "http://localhost:80")
    async with app.running(), httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as client:
        headers = options["headers"] | {"Content-Type": content_type}
        response = await client.post("http://localhost/mcp", json=options["json"], headers=headers)
    return response, json.loads(
        response.text.rpartition("data:")[2] if "event:" in response.text else response.text or "null"
    )


@BOTH_ERAS
@pytest.mark.parametrize(
    "params",
    [
        {"name": "call_tool", "arguments": {"name": "own_nap"}},
        {"name": "call_tool", "arguments": {"name": "absent"}},
        {"name": "call_read_tool"},
    ],
    ids=["a result", "a tool's error", "an unknown tool"],
)
async def test_both_ways_give_the_same_answer(started, spell, params):
    gateway = await started({"own": registry})

    short, short_reply = await answered(gateway, spell(params))
    long, long_reply = await answered(gateway, spell(params), "application/json; charset=utf-8")

    assert (short.status_code, short_reply) == (long.status_code, long_reply)
    assert short.headers["content-type"] == "application/json"


@BOTH_ERAS
@pytest.mark.parametrize(
    "block",
    [{"type": "text", "text": "a", "unheard": 1}, {"type": "unheard", "text": "a"}, {"type": "image"}],
    ids=["an unknown key", "an unknown type", "no data"],
)
async def test_both_ways_treat_an_odd_block_alike(started, spell, block):
    gateway = await started({"own": registry})
    params = {"name": "call_tool", "arguments": {"name": "own_blocks", "arguments": {"content": [block]}}}

    _, short = await answered(gateway, spell(params))
    _, long = await answered(gateway, spell(params), "application/json; charset=utf-8")

    assert short == long


async def test_a_host_may_give_any_headers_and_read_its_variables_while_a_call_runs(started):
    options = legacy({"name": "call_tool", "arguments": {"name": "own_nap", "arguments": {"seconds": 600}}})
    headers = options["headers"] | {"Host": "localhost", "Content-Type": "application/json"}
    pairs = ((name.lower().encode(), value.encode()) for name, value in headers.items())
    left = ContextVar("left")
    left.set({"type": "http.disconnect"})
    unread, sent = [{"type": "http.request", "body": json.dumps(options["json"]).encode()}], asyncio.Queue()

    async def receive():
        return unread.pop() if unread else left.get()

    app = HttpApp(await started({"own": registry}), "http://localhost:80")
    async with app.running(), asyncio.timeout(WAIT_SECONDS):
        await app({"type": "http", "method": "POST", "path": "/mcp", "headers": pairs}, receive, sent.put)

    assert sent.get_nowait()["status"] == 400


ODD = [None, 5, 1.5, True, "", "x", [], [1], {}, {"a": 1}, {"name": 5}]
PLACES = [
    ("id",),
    ("extra",),
    *(("params", key) for key in ("name", "arguments", "_meta", "requestState", "inputResponses", "task")),
] + [
    ("params", "_meta", f"io.modelcontextprotocol/{key}")
    for key in ("protocolVersion", "clientCapabilities", "clientInfo", "logLevel", "unheard")
]
PLACES += [("params", "_meta", key) for key in ("editor/callId", "progress_token", "traceparent")]


@pytest.mark.slow
@BOTH_ERAS
@settings(max_examples=120)
@given(place=st.sampled_from(PLACES), value=st.sampled_from(ODD))
async def test_both_ways_give_the_same_answer_to_a_malformed_request(started, spell, place, value):
    options = spell({"name": "call_tool", "arguments": {"name": "own_nap"}})
    put(options["json"], place, value)
    gateway = await started({"own": registry})

    short, short_reply = await answered(gateway, options)
    long, long_reply = await answered(gateway, options, "application/json; charset=utf-8")

    assert (short.status_code, short_reply) == (long.status_code, long_reply)


@pytest.mark.slow
async def test_a_long_call_keeps_its_connection_alive(started, monkeypatch):
    monkeypatch.setattr(fast_path, "_PING_SECONDS", 0.01)
    call = {"name": "call_tool", "arguments": {"name": "own_nap", "arguments": {"seconds": 0.5}}}

    response, reply = await answered(await started({"own": registry}), legacy(call))

    assert response.text.startswith(": ping") and reply["result"]["content"][0]["text"] == '["räv"]'


FUNCTIONS = """
import asyncio, pathlib
from decimal import Decimal
from rushlight.gateway import Context, Registry

registry = Registry()

@registry.operation
async def way() -> str:
    return asyncio.current_task().get_coro().__qualname__

@registry.operation
async def count(context: Context) -> dict:
    await context.progress(1, 2, "räv")
    return {"exact": Decimal("0.10000000000000000001")}

@registry.operation
async def stubborn(mark: str, context: Context) -> str:
    await context.progress(1)
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        pathlib.Path(mark).touch()
    return "too late"

@registry.operation
async def lingering(context: Context) -> None:
    await context.progress(1)
    try:
        await asyncio.Event().wait()
    finally:
        await asyncio.Event().wait()
"""
LONG_WAY = {"unknown": 1}  # The SDK passes over a member that it does not know, and the short way declines.


class Client:
    def __init__(self, process, spell):
        self.input, self._output, self._spell = process.stdin, Lines(process.stdout), spell

    def call(self, name, **arguments):
        message = self._spell({"name": "call_tool", "arguments": {"name": name, "arguments": arguments}})[
            "json"
        ]
        put(message, ("params", "_meta", "progressToken"), "p")
        return message

    def send(self, message):
        self.input.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.input.flush()

    def receive(self):
        return json.loads(self._output.next(), parse_float=str)

    def ask(self, message):
        """Its notifications, and then its answer."""
        self.send(message)
        heard = [self.receive()]
        while "method" in heard[-1]:
            heard.append(self.receive())
        return heard


@contextmanager
def over_stdio(folder, spell):
    write(folder / "own_functions.py", FUNCTIONS)
    config = write(folder / "rushlight.toml", '[sources.own]\npython = "own_functions:registry"')
    command = [*RUSHLIGHT, "start", "--config", config]
    with spawned(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        client = Client(process, spell)
        if spell is legacy:
            about = {"name": "test", "version": "1"}
            opening = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about}
            client.ask({"id": 0, "method": "initialize", "params": opening})
            client.send({"method": "notifications/initialized"})
        client.ask(client.call("own_way"))
        yield client


@pytest.mark.slow
@BOTH_ERAS
def test_both_ways_give_the_same_answers_over_stdio(tmp_path, spell):
    with over_stdio(tmp_path, spell) as client:
        assert "StdioCalls" in str(client.ask(client.call("own_way")))
        assert "StdioCalls" not in str(client.ask(client.call("own_way") | LONG_WAY))
        progress, answer = client.ask(client.call("own_count"))
        assert progress["params"]["message"] == "räv" and "0.10000000000000000001" in str(answer)

        messages = [client.call("own_count"), client.call("absent")]
        for place in [*PLACES, ("jsonrpc",), ("params",), ("params", "_meta", "progressToken")]:
            for value in [*ODD, "2025-11-25", "2026-07-28"]:
                messages.append(client.call("own_count"))
                put(messages[-1], place, value)
        for message in messages:
            assert client.ask(message) == client.ask(message | LONG_WAY), message


@pytest.mark.slow
@BOTH_ERAS
@pytest.mark.parametrize("way", [{}, LONG_WAY], ids=["short", "long"])
def test_a_cancelled_call_is_not_answered_even_if_it_goes_on(tmp_path, spell, way):
    with over_stdio(tmp_path, spell) as client:
        client.send(client.call("own_stubborn", mark=str(tmp_path / "mark")) | {"id": 7} | way)
        assert client.receive()["method"] == "notifications/progress"

        client.send({"method": "notifications/cancelled", "params": {"requestId": "7"}})
        eventually((tmp_path / "mark").exists)

        assert [message["id"] for message in client.ask(client.call("own_way"))] == [1]


@pytest.mark.slow
@pytest.mark.parametrize("way", [{}, LONG_WAY], ids=["short", "long"])
def test_a_call_that_outlasts_the_shutdown_is_still_answered(tmp_path, way):
    with over_stdio(tmp_path, legacy) as client:
        client.send(client.call("own_lingering") | way)
        assert client.receive()["method"] == "notifications/progress"

        client.input.close()

        assert client.receive()["error"] == {"code": -32000, "message": "Connection closed"}
