import json
import re
import shlex
import subprocess
import sys

import pytest

from support.documents import write
from support.gateways import WAIT_SECONDS, command, raw_stdio
from support.programs import ROOT

EXAMPLE = ROOT / "examples/grpc"
PAGE = (ROOT / "docs/grpc.md").read_text()
CALL = shlex.split(re.search(r"^rushlight (call .*)", PAGE, re.M)[1])
ORDER = {"orderId": "7", "place": "Loading bay"}


@pytest.mark.slow
def test_the_pages_example_runs_in_process():
    done = command(*CALL, cwd=EXAMPLE)

    assert json.loads(done.stdout) == ORDER, done.stderr
    assert all((EXAMPLE / name).read_text() in PAGE for name in ("depot_tools.py", "rushlight.toml"))


@pytest.mark.slow
def test_the_example_runs_as_a_server(tmp_path):
    with subprocess.Popen(
        [sys.executable, EXAMPLE / "depot.py", "127.0.0.1:0"], stdout=subprocess.PIPE
    ) as server:
        try:
            port = server.stdout.readline().split()[-1].decode()
            config = write(
                tmp_path / "remote.toml", (EXAMPLE / "remote.toml").read_text().replace("50051", port)
            )

            assert json.loads(command(*CALL, "--config", config).stdout) == ORDER
            assert "depot.Orders/Watch" in command("check", "--config", config).stdout
        finally:
            server.kill()


@pytest.mark.slow
def test_the_trace_is_passed_on_and_the_gateway_ends_quietly(shop, tmp_path):
    config = write(tmp_path / "rushlight.toml", f'[sources.s]\ngrpc = "{shop.address}"\ntls = false')
    trace = {"traceparent": f"00-{'a' * 32}-{'b' * 16}-01"}

    with raw_stdio("--config", config) as gateway:
        gateway.ask("tools/call", name="call_tool", arguments={"name": "s_Shop_Read"}, _meta=trace)
        gateway.process.stdin.close()

        assert gateway.process.wait(WAIT_SECONDS) == 0
    assert "a" * 32 in shop.metadata[0]["traceparent"]
    assert len(gateway.output.seen) == 2 and "Traceback" not in "".join(gateway.process.log.seen)


@pytest.mark.slow
def test_the_trace_reaches_a_servicer_in_process(tmp_path):
    module = """
import grpc
from grpc_health.v1 import health_pb2
from rushlight.gateway import GrpcBinding

class Health:
    def Check(self, request, context):
        print("noise")
        context.abort(grpc.StatusCode.NOT_FOUND, str(context.invocation_metadata()))

binding = GrpcBinding()
binding.add("grpc.health.v1.Health/Check", Health())
"""
    write(tmp_path / "tools.py", module)
    config = write(tmp_path / "rushlight.toml", '[sources.h]\ngrpc_binding = "tools:binding"')
    trace = {"traceparent": f"00-{'a' * 32}-{'b' * 16}-01"}

    with raw_stdio("--config", config) as gateway:
        reply = gateway.ask("tools/call", name="call_tool", arguments={"name": "h_Health_Check"}, _meta=trace)

    assert "a" * 32 in reply["result"]["content"][0]["text"]


def test_a_missing_extra_is_named(tmp_path):
    write(tmp_path / "rushlight.toml", '[sources.s]\ngrpc = "127.0.0.1:1"')
    program = "import sys; sys.modules['grpc'] = None; from rushlight.gateway.cli import main; main()"

    done = subprocess.run(
        [sys.executable, "-c", program, "check"], cwd=tmp_path, capture_output=True, text=True
    )

    assert done.returncode and "rushlight[grpc]" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
