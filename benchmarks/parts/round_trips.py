"""Search, details and a call to an HTTP API, on each transport and in each era."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import product
from statistics import median

from benchmarks import documents
from benchmarks.bench import Bench
from benchmarks.documents import Resource
from benchmarks.processes import TRANSPORTS
from benchmarks.report import Report, table
from benchmarks.rpc import ERAS, Client
from benchmarks.timing import Burst, in_turns, microseconds, ratios

_TOOLS = ("search_tools", "get_tool_details", "call_tool")


def measure(bench: Bench) -> Report:
    size, turns, requests = (10, 1, 1) if bench.quick else (1_000, 11, 10)
    routes = list(zip(TRANSPORTS, ERAS, strict=True) if bench.quick else product(TRANSPORTS, ERAS))
    resources = documents.resources(size)
    variants: dict[tuple[str, str, tuple[str, str]], Burst] = {}
    with bench.api() as url, ExitStack() as stack:
        api = (str(bench.document(size)), "--base-url", url)
        for route in routes:
            ours = stack.enter_context(bench.rushlight(*api).connect(*route))
            for tool in _TOOLS:
                variants["ours", tool, route] = partial(_burst, ours, tool, "api_", resources)
            if bench.peer_python:
                peer = stack.enter_context(bench.fastmcp(*api, "--tuned", "--search").connect(*route))
                for tool in ("search_tools", "call_tool"):
                    variants["peer", tool, route] = partial(_burst, peer, tool, "", resources)
        times = in_turns(variants, turns, requests)

    rows = []
    for tool, route in product(_TOOLS, routes):
        own, other = times["ours", tool, route], times.get(("peer", tool, route))
        beside = [microseconds(other), f"{median(ratios(other, own)):.1f}×"] if other else ["", ""]
        rows.append([f"`{tool}`", *route, microseconds(own), *beside])
    header = [f"Tool, at {size:,} operations", "Transport", "Protocol", "Rushlight", "FastMCP", "Ratio"]
    return Report(table(header, rows, labels=3))


def _burst(
    client: Client, tool: str, prefix: str, resources: Sequence[Resource], requests: range
) -> list[float]:
    if tool != "search_tools":
        resources = resources[:5]  # So that building a schema on first use falls in the discarded turn.
    seconds = []
    for request in requests:
        resource = resources[request % len(resources)]
        name = f"{prefix}get{resource.model}"
        if tool == "search_tools":
            seconds.append(client.time_tool(tool, {"query": f"get a {resource.words}"}, name))
        elif tool == "get_tool_details":
            seconds.append(client.time_tool(tool, {"name": name}, resource.path))
        else:
            call = {"name": name, "arguments": {"id": str(request)}}
            seconds.append(client.time_tool(tool, call, f"{resource.path}/{request}"))
    return seconds
