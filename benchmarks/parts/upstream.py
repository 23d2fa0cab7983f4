"""What the gateway adds to a call of an MCP server on stdio."""

import sys
from contextlib import ExitStack
from functools import partial

from benchmarks.bench import PROGRAMS, Bench
from benchmarks.processes import Server
from benchmarks.report import Report, table
from benchmarks.rpc import LEGACY, Client
from benchmarks.timing import Burst, in_turns, microseconds

_ALONE = "The server alone"


def measure(bench: Bench) -> Report:
    turns, requests = (1, 1) if bench.quick else (11, 30)
    upstream = [sys.executable, str(PROGRAMS / "echo_upstream.py")]
    config = bench.config({"up": {"mcp": upstream}})
    servers = {
        _ALONE: (Server(upstream, ()), "echo"),
        "Rushlight, compact": (bench.rushlight("--config", config), "call_tool"),
        "Rushlight, Direct": (bench.rushlight("--config", config, "--mode", "direct"), "up_echo"),
    }
    if bench.peer_python:
        program = [bench.peer(), PROGRAMS / "fastmcp_proxy.py"]
        servers["FastMCP's proxy"] = Server(program, upstream, {"FASTMCP_CHECK_FOR_UPDATES": "off"}), "echo"
    with ExitStack() as stack:
        variants: dict[str, Burst] = {
            label: partial(_burst, stack.enter_context(server.connect("stdio", LEGACY)), tool)
            for label, (server, tool) in servers.items()
        }
        times = in_turns(variants, turns, requests)

    rows = []
    for label, own in times.items():
        added = [through - alone for through, alone in zip(own, times[_ALONE], strict=True)]
        rows.append([label, microseconds(own), "" if label == _ALONE else microseconds(added)])
    return Report(table(["A call over stdio", "Median", "Added"], rows))


def _burst(client: Client, tool: str, requests: range) -> list[float]:
    seconds = []
    for request in requests:
        own = {"text": f"call {request}"}
        arguments = {"name": "up_echo", "arguments": own} if tool == "call_tool" else own
        seconds.append(client.time_tool(tool, arguments, own["text"]))
    return seconds
