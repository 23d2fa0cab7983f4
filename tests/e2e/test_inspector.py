"""The MCP Inspector's command line: a client that shares no code with the gateway."""

import json
import os
import subprocess
from contextlib import contextmanager

import pytest

from support.documents import library, write
from support.gateways import RUSHLIGHT, WAIT_SECONDS, streaming
from support.programs import program, search_path


@contextmanager
def server_entry(transport, *args):
    """The gateway, as an editor's configuration names it."""
    if transport == "stdio":
        env = {"RUSHLIGHT_CACHE_DIR": os.environ["RUSHLIGHT_CACHE_DIR"]}
        yield {"type": "stdio", "command": RUSHLIGHT[0], "args": [*RUSHLIGHT[1:], "start", *args], "env": env}
    else:
        with streaming(*args) as server:
            yield {"type": "http", "url": server.url}


@pytest.mark.external
@pytest.mark.slow
@pytest.mark.parametrize("era", ["legacy", "modern"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_search_details_and_call(transport, era, tmp_path, api):
    program("node")
    inspector = [program("mcp-inspector"), "--cli", "--config", tmp_path / "mcp.json", "--server", "lib"]
    env = os.environ | {"PATH": search_path(), "HOME": str(tmp_path), "MCP_INSPECTOR_SECRET_STORE": "memory"}
    document = write(tmp_path / "lib.json", library(20))
    api.answer({"title": "Middlemarch"})

    def use(tool, **arguments):
        request = ["--method", "tools/call", "--tool-name", tool, "--tool-args-json", json.dumps(arguments)]
        done = subprocess.run(
            [*inspector, "--protocol-era", era, *request, "--format", "json"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            env=env,
            timeout=WAIT_SECONDS,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(json.loads(done.stdout)["result"]["content"][0]["text"])

    with server_entry(transport, str(document), "--base-url", api.url) as entry:
        write(tmp_path / "mcp.json", {"mcpServers": {"lib": entry}})
        name = use("search_tools", query="read loan room 4")["tools"][0]["name"]
        details = use("get_tool_details", name=name)
        result = use("call_tool", name=name, arguments={"id": "a", "copies": 2})

    assert details["origin"] == "GET /records4/{id}"
    assert (result, api.last.target) == ({"title": "Middlemarch"}, "/records4/a?copies=2")
