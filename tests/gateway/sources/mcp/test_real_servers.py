import asyncio
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from mcp import types

from rushlight.policies.caller import Caller
from support.gateways import body, eventually, stdio_client
from support.programs import program, search_path
from support.servers import free_port, listening

SERVER = [sys.executable, str(Path(__file__).with_name("sdk_server.py"))]
WORD = {"action": "accept", "content": {"word": "wren"}}


@contextmanager
def on_http(port, era):
    with subprocess.Popen([*SERVER, str(port), era]) as process:
        try:
            eventually(lambda: listening(port), 20)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


@pytest.fixture(scope="module", params=["stdio", "modern", "legacy"])
def upstream(request):
    if request.param == "stdio":
        yield SERVER, "2026-07-28"
    else:
        with on_http(free_port(), request.param) as url:
            yield url, "2025-11-25" if request.param == "legacy" else "2026-07-28"


async def until(ask, holds):
    async with asyncio.timeout(10):
        while not holds(await ask()):
            await asyncio.sleep(0.02)


def node(name, *arguments):
    return {"mcp": [program(name), *map(str, arguments)], "env": {"PATH": search_path()}}


@pytest.mark.slow
async def test_progress_and_questions_reach_a_real_client(upstream, tmp_path):
    (file := tmp_path / "rushlight.toml").write_text(f"sources.up.mcp = {json.dumps(upstream[0])}")
    steps = []

    async def note(*step):
        steps.append(step)

    async def answer(context, params):
        return types.ElicitResult(**WORD)

    async with stdio_client("--config", file, elicitation_callback=answer) as client:
        await until(
            lambda: client.call_tool("get_tool_details", {"name": "up_ask"}), lambda r: not r.is_error
        )
        assert body(await client.call_tool("call_tool", {"name": "up_count"}, None, note)) == upstream[1]
        assert body(await client.call_tool("call_tool", {"name": "up_ask"})) == {"word": "wren"}
    assert steps == [(1, 2, "counting"), (2, 2, "counting")]


@pytest.mark.slow
async def test_questions_beside_other_calls_cancellation_and_changes(started, upstream):
    client = (await started({"sdk": {"mcp": upstream[0]}}, limits={"startup_seconds": 30})).client()
    wait = asyncio.create_task(client.call("sdk_wait"))
    await until(lambda: client.call("sdk_waiting"), lambda reply: reply.json == 1)
    assert (await client.call("sdk_ask", ask=lambda _: WORD)).json == {"word": "wren"}

    wait.cancel()
    await until(lambda: client.call("sdk_waiting"), lambda reply: reply.json == 0)
    await asyncio.sleep(0.3)  # Or the list that follows the first call would find the newcomer unprompted.
    await client.call("sdk_grow")
    await until(lambda: client.details("sdk_newcomer"), lambda reply: not reply.failed)


@pytest.mark.slow
async def test_headers_name_each_caller_and_a_restart_is_survived(started):
    port = free_port()
    with on_http(port, "legacy") as url:
        table = {"mcp": url, "headers": {"X-Team": "birds"}, "caller_headers": {"X-User": "{subject}"}}
        gateway = await started({"up": table})
        for name in ("ana", "ben"):
            seen = (await gateway.client(Caller("test", name)).call("up_headers")).json
            assert (seen["x-team"], seen["x-user"]) == ("birds", name)
        wait = asyncio.create_task(gateway.client().call("up_wait"))
        await until(lambda: gateway.client().call("up_waiting"), lambda reply: reply.json == 1)
    assert "outcome is unknown" in (await wait).json["error"]["message"]
    assert (await gateway.client().call("up_count")).json["error"]["retryable"]
    with on_http(port, "legacy"):
        assert (await gateway.client().call("up_waiting")).json == 0


@pytest.mark.external
@pytest.mark.slow
async def test_server_everything(started):
    gateway = await started({"all": node("mcp-server-everything")}, limits={"startup_seconds": 30})
    client = gateway.client()

    assert "5" in (await client.call("all_get-sum", {"a": 2, "b": 3})).texts[0]
    assert (await client.call("all_get-sum", {"a": "two", "b": 3})).code == "invalid_arguments"
    assert "image" in [block["type"] for block in (await client.call("all_get-tiny-image")).result["content"]]
    weather = await client.call("all_get-structured-content", {"location": "Chicago"})
    assert weather.result["structuredContent"] == weather.json
    assert (await client.search("chicago")).json["tools"][0]["name"] == "all_get-structured-content"
    await until(lambda: client.details("all_trigger-elicitation-request"), lambda reply: not reply.failed)
    answer = {"action": "accept", "content": {"name": "Wren"}}
    assert "Wren" in "".join(
        (await client.call("all_trigger-elicitation-request", ask=lambda _: answer)).texts
    )
    (skipped,) = gateway.runtime.sources.states["all"].serving[1].skipped
    assert skipped.origin == "simulate-research-query" and "task" in skipped.reason


@pytest.mark.external
async def test_server_filesystem_trusted_and_not(started, tmp_path):
    table = node("mcp-server-filesystem", tmp_path)
    tables = {"files": table, "wary": table | {"trust_annotations": False}}
    client = (await started(tables, limits={"startup_seconds": 30})).client()
    path = str(tmp_path / "note.txt")

    assert not (await client.call("files_write_file", {"path": path, "content": "héllo"})).failed
    assert (await client.call("files_read_text_file", {"path": path})).texts == ["héllo"]
    missing = await client.call("files_read_text_file", {"path": path + "x"})
    assert missing.failed and missing.code is None
    assert (await client.details("files_read_text_file")).json["annotations"]["readOnlyHint"]
    assert (await client.details("wary_read_text_file")).json["annotations"]["destructiveHint"]
