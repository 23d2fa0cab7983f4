"""The audit log, spans and metrics."""

import json
import socket
import stat
import urllib.request

import pytest
from mcp import Client
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from rushlight.gateway import Registry
from rushlight.policies import Caller
from support.api import Api
from support.documents import library, write
from support.gateways import streaming

POLICY = {"default": "allow", "rules": [{"name": "no removing", "effect": "deny", "methods": "DELETE"}]}
FORGERY = 'x"}\n{"outcome":"ok"}\u2028\x1b[2J'
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.fixture
def audited(started, lib, tmp_path):
    async def start(**audit):
        path = tmp_path / "audit.jsonl"
        gateway = await started({"lib": lib}, policy=POLICY, audit={"file": str(path), **audit})
        return gateway, lambda: [json.loads(line) for line in path.read_text().splitlines()]

    return start


async def test_each_decision_is_one_line_that_no_text_can_forge(audited, tmp_path):
    gateway, lines = await audited()
    client = gateway.client(Caller("test", FORGERY))

    await client.search("private words")
    reply = await client.call("lib_read0", {"id": "private"})
    await client.call("lib_remove1", {"id": "private"})
    await client.details(FORGERY)

    assert [
        (line["action"], line.get("operation"), line["outcome"], line.get("rule")) for line in lines()
    ] == [
        ("search", None, "ok", None),
        ("call", "lib_read0", "ok", "default allow"),
        ("call", "lib_remove1", "hidden", "no removing"),
        ("details", FORGERY, "unknown_tool", None),
    ]
    assert lines()[1]["bytes"] == len("".join(reply.texts)) and lines()[1]["subject"] == FORGERY
    assert "private" not in str(lines()) and stat.S_IMODE((tmp_path / "audit.jsonl").stat().st_mode) == 0o600


async def test_a_failure_carries_its_lines_id_and_arguments_are_opt_in(audited, api):
    gateway, lines = await audited(arguments=True)
    api.answer({"message": "No"}, 500)

    error = (await gateway.client().call("lib_read0", {"id": "7"})).json["error"]

    (line,) = lines()
    assert (line["id"], line["outcome"], line["arguments"]) == (error["id"], "upstream_error", {"id": "7"})


async def test_a_reload_reopens_a_rotated_log(audited, tmp_path):
    gateway, lines = await audited()
    (tmp_path / "audit.jsonl").rename(tmp_path / "old.jsonl")

    await gateway.reload()
    await gateway.client().search()

    assert len(lines()) == 1


@pytest.mark.slow
async def test_spans_are_named_for_the_operation_and_metrics_can_be_scraped(tmp_path, api):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    write(tmp_path / "lib.json", library(2))
    with Api() as collector:
        collector.answer(b"", content_type="application/x-protobuf")
        text = f'[telemetry]\nprometheus_port = {port}\notlp_endpoint = "{collector.url}"\n'
        text += f'[sources.lib]\nopenapi = "lib.json"\nbase_url = "{api.url}"'
        with streaming("--config", write(tmp_path / "rushlight.toml", text)) as server:
            async with Client(server.url) as client:
                call = {"name": "lib_read0", "arguments": {"id": "1"}}
                await client.call_tool(
                    "call_tool", call, meta={"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"}
                )
                await client.call_tool("call_tool", {"name": "unbounded"})
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as response:
                metrics = response.read().decode()

        batches = [ExportTraceServiceRequest.FromString(request.body) for request in collector.requests]
    spans = {
        s.name: s for b in batches for r in b.resource_spans for scope in r.scope_spans for s in scope.spans
    }
    assert api.last.headers["traceparent"] == f"00-{TRACE}-{spans['call lib_read0'].span_id.hex()}-01"
    assert "rushlight_request_duration_seconds_count{" in metrics and 'source="lib"' in metrics
    assert "unbounded" not in metrics and "lib_read0" not in metrics


async def test_a_secret_is_masked_in_the_name_of_an_argument_too(started, tmp_path):
    registry, secret, path = Registry(), "a-key-that-must-stay-out-of-the-log", tmp_path / "audit.jsonl"

    @registry.operation
    def label(labels: dict[str, str]) -> None: ...

    audit = {"file": str(path), "arguments": True}
    gateway = await started({"own": registry}, cursors={"keys": [secret]}, audit=audit)

    await gateway.client().call("own_label", {"labels": {secret: "kept"}})

    assert "kept" in path.read_text() and secret not in path.read_text()
