"""Neither a shutdown nor a full disk leaves a write without an answer."""

import asyncio
import json
import signal
import threading

import pytest
from mcp import Client

from support.api import Reply
from support.documents import write
from support.gateways import ERAS, body, eventually, raw_stdio, streaming

resource = pytest.importorskip("resource")  # Windows has neither this nor the signals.

pytestmark = pytest.mark.slow


def waiting(tmp_path):
    return {"name": "own_wait", "arguments": {"mark": str(tmp_path / "cancelled")}}


def says_unknown(error):
    return "was sent, and its outcome is unknown" in error["message"] and error["retryable"] is False


@pytest.mark.parametrize(
    ("era", "http", "signals"),
    [
        *((era, "shutdown_seconds = 0.1", [signal.SIGTERM]) for era in ERAS),
        ("legacy", "shutdown_seconds = 0.1\nstateful = true", [signal.SIGTERM]),
        ("auto", "shutdown_seconds = 600", [signal.SIGTERM, signal.SIGINT]),
    ],
)
async def test_shutdown_over_http(config, tmp_path, era, http, signals):
    write(config, f"{config.read_text()}\n[http]\n{http}")

    async def stop(*_):
        for number in signals:
            server.send_signal(number)
            await asyncio.sleep(0.2)  # Or the two could be handled in either order.

    with streaming("--config", config) as server:
        async with Client(server.url, mode=era) as client:
            result = await client.call_tool("call_tool", waiting(tmp_path), progress_callback=stop)

        assert result.is_error and says_unknown(body(result)["error"])
        assert server.wait(30) == 0 and (tmp_path / "cancelled").exists()


@pytest.mark.parametrize("end", [lambda p: p.terminate(), lambda p: p.stdin.close()], ids=["signal", "input"])
def test_shutdown_over_stdio(config, tmp_path, end):
    with raw_stdio("--config", config) as raw:
        params = {"name": "call_tool", "arguments": waiting(tmp_path), "_meta": {"progressToken": 1}}
        raw.send({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        assert raw.receive()["method"] == "notifications/progress"
        end(raw.process)

        result = raw.receive()["result"]
        assert result["isError"] and says_unknown(json.loads(result["content"][0]["text"])["error"])
        assert raw.process.wait(30) == 0


def test_a_read_that_is_cut_off_may_be_repeated(config, api):
    release = threading.Event()
    api.respond = lambda request: release.wait(60) and Reply()
    write(config.parent / "lib.json", {"openapi": "3.1.0", "paths": {"/a": {"get": {"operationId": "a"}}}})
    with raw_stdio("--config", config) as raw:
        params = {"name": "call_tool", "arguments": {"name": "lib_a"}}
        raw.send({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        eventually(lambda: api.requests)
        raw.process.terminate()

        error = json.loads(raw.receive()["result"]["content"][0]["text"])["error"]
    release.set()
    assert error["retryable"] and "Nothing was changed" in error["message"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_costs_only_records_of_the_wire_log(config, tmp_path):
    log, unlimited = tmp_path / "wire", resource.RLIM_INFINITY
    with raw_stdio("--config", config, "--wire-log", log) as raw:
        raw.ask("ping")
        resource.prlimit(raw.process.pid, resource.RLIMIT_FSIZE, (log.stat().st_size + 10, unlimited))
        assert [raw.ask("ping")["result"] for _ in range(3)] == [{}] * 3
        resource.prlimit(raw.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        raw.ask("ping")

    *_, broken, asked, answered = log.read_text().splitlines()
    assert len(broken) == 10 and [json.loads(line)["direction"] for line in (asked, answered)] == [
        "in",
        "out",
    ]
    assert eventually(lambda: "".join(raw.process.log.seen).count("wire log cannot be written")) == 1
