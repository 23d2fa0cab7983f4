"""The TypeScript SDK's client completes the three steps."""

import json
import subprocess
from contextlib import ExitStack

import pytest

from support.gateways import RUSHLIGHT, streaming
from support.programs import ROOT, program

FUNCTIONS = """
from rushlight.gateway import Registry

registry = Registry()
registry.operation(lambda: "Hello", name="greet")

@registry.operation
def add_tax(amount: float) -> float:
    "Add sales tax to a net amount."
    return amount * 1.25
"""


@pytest.mark.external
@pytest.mark.slow
@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_search_details_call(tmp_path, transport, mode, revision):
    if not (ROOT / "tests/node/node_modules/@modelcontextprotocol/client").is_dir():
        pytest.skip("needs @modelcontextprotocol/client, which .ci/run installs")
    (tmp_path / "billing.py").write_text(FUNCTIONS)
    (config := tmp_path / "rushlight.toml").write_text('sources.billing.python = "billing:registry"')
    script = [program("node"), ROOT / "tests/node/three_steps.mjs", mode, "sales tax", '{"amount":8}']

    with ExitStack() as stack:
        if transport == "http":
            target = [stack.enter_context(streaming("--config", config)).url]
        else:
            target = [*RUSHLIGHT, "start", "--config", config]
        run = subprocess.run([*script, *target], capture_output=True, encoding="utf-8", timeout=60)

    assert run.returncode == 0, run.stderr
    seen = json.loads(run.stdout)
    assert seen["revision"] == revision
    assert seen["listed"] == ["search_tools", "get_tool_details", "call_tool"]
    assert seen["details"]["name"] == "billing_add_tax"
    assert "amount" in seen["details"]["inputSchema"]["properties"]
    assert seen["result"] == 10
