"""The bytes of the `tools` array that a client is sent, by the size of the catalogue."""

from collections import defaultdict

import msgspec

from benchmarks.bench import Bench
from benchmarks.processes import Server
from benchmarks.report import Chart, Report, table
from benchmarks.rpc import Failure


def measure(bench: Bench) -> Report:
    sizes = (10,) if bench.quick else (10, 100, 1_000, 10_000)
    lines: dict[str, list[int]] = defaultdict(list)
    with bench.api() as url:
        for size in sizes:
            api = (str(bench.document(size)), "--base-url", url)
            servers = {
                "Rushlight, compact": (bench.rushlight(*api), 3),
                "Rushlight, Direct": (bench.rushlight(*api, "--mode", "direct"), size),
            }
            if bench.peer_python:
                servers |= {
                    "FastMCP, one tool each": (bench.fastmcp(*api), size),
                    "FastMCP, one tool each, tuned": (bench.fastmcp(*api, "--tuned"), size),
                    "FastMCP, search transform": (bench.fastmcp(*api, "--tuned", "--search"), 2),
                }
            for label, (server, tools) in servers.items():
                lines[label].append(_listed_bytes(server, tools))
    rows = [[label, *(f"{size:,}" for size in line)] for label, line in lines.items()]
    return Report(
        table(["Bytes, by operations", *(f"{size:,}" for size in sizes)], rows),
        Chart("Bytes of tool descriptors sent to a client", "B", sizes, lines),
    )


def _listed_bytes(server: Server, least_tools: int) -> int:
    with server.connect() as client:
        arrays = client.listing()
        # A server that failed to load its document would otherwise look admirably small.
        if (tools := sum(len(msgspec.json.decode(array)) for array in arrays)) < least_tools:
            raise Failure(f"Expected {least_tools} tools, and got {tools}.")
    return sum(map(len, arrays))
