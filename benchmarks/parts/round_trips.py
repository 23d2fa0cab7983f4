"""Each request by each route. A row changes one thing from the first, or from the row for HTTP."""

import os
import time
from contextlib import ExitStack
from unittest.mock import patch

from benchmarks import guards
from benchmarks.bench import Bench
from benchmarks.library import in_process
from benchmarks.report import Report, table
from benchmarks.rpc import LEGACY, MODERN
from benchmarks.timing import in_turns, microseconds
from benchmarks.workload import Request, Workload, back_to_back, calling, planned_echo
from rushlight.gateway import Gateway

_ROUTES = {
    "stdio": ("stdio", MODERN),
    f"stdio, {LEGACY}": ("stdio", LEGACY),
    "HTTP": ("HTTP", MODERN),
    f"HTTP, {LEGACY}": ("HTTP", LEGACY),
}
_DIRECT, _RULES, _PAUSE = "stdio, Direct mode", "stdio, rules", "stdio, after a pause"
_JWT, _LIBRARY = "HTTP, rules and a JWT", "Library"
_ROWS = (*list(_ROUTES)[:2], _DIRECT, _RULES, _PAUSE, *list(_ROUTES)[2:], _JWT, _LIBRARY)
_COLUMNS = ("Search", "Details", "Call", "Next page", "FastMCP search", "FastMCP call", "SDK echo")
_PAUSE_SECONDS = 0.5

Requests = dict[tuple[str, str], Request]


def measure(bench: Bench) -> Report:
    size, turns, requests = (10, 1, 1) if bench.quick else (1_000, 7, 7)
    with bench.api() as url, ExitStack() as stack:
        made = _ours(bench, stack, size, url) | _others(bench, stack, size, url)
        times = in_turns({key: back_to_back(request) for key, request in made.items()}, turns, requests)
        for number in range(turns):
            for (row, column), request in made.items():
                if row == "stdio":
                    time.sleep(0 if bench.quick else _PAUSE_SECONDS)
                    times.setdefault((_PAUSE, column), []).append(request(number))
    rows = [
        [row, *(microseconds(times[row, column]) if (row, column) in times else "" for column in _COLUMNS)]
        for row in _ROWS
    ]
    return Report(table([f"At {size:,} operations", *_COLUMNS], rows))


def _ours(bench: Bench, stack: ExitStack, size: int, url: str) -> Requests:
    sources = {"api": {"openapi": str(bench.document(size)), "base_url": url}}
    config = bench.config(sources)
    plain = bench.rushlight("--config", config).indexed()
    stack.enter_context(patch.dict(os.environ, plain.environment))
    connections = {row: plain.connect(*route) for row, route in _ROUTES.items()} | {
        _DIRECT: bench.rushlight("--config", config, "--mode", "direct").connect(),
        _RULES: bench.rushlight("--config", bench.config(sources, guards.RULES)).connect(),
        _JWT: bench.with_jwt(sources, url).connect("HTTP"),
        _LIBRARY: in_process(Gateway(sources)),
    }
    made: Requests = {}
    for row, connection in connections.items():
        work = Workload(stack.enter_context(connection), size, direct=row == _DIRECT)
        made |= {(row, "Call"): work.call, (row, "Next page"): work.page}
        if row != _DIRECT:
            made |= {(row, "Search"): work.search, (row, "Details"): work.details}
    return made


def _others(bench: Bench, stack: ExitStack, size: int, url: str) -> Requests:
    made: Requests = {
        (row, "SDK echo"): calling(stack.enter_context(bench.sdk_echo().connect(*route)), planned_echo)
        for row, route in _ROUTES.items()
    }
    if bench.peer_python:
        api = (bench.document(size), "--base-url", url, "--tuned")
        for row, route in _ROUTES.items():
            work = Workload(stack.enter_context(bench.fastmcp(*api, "--search").connect(*route)), size, "")
            made |= {(row, "FastMCP search"): work.search, (row, "FastMCP call"): work.call}
        one_tool_each = stack.enter_context(bench.fastmcp(*api).connect())
        made[_DIRECT, "FastMCP call"] = Workload(one_tool_each, size, "", direct=True).call
    return made
