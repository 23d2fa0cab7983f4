"""A script of ten calls by each route, beside FastMCP's code mode."""

import os
from contextlib import ExitStack
from statistics import median
from unittest.mock import patch

from benchmarks import documents
from benchmarks.bench import Bench
from benchmarks.library import in_process
from benchmarks.report import Report, Target, table
from benchmarks.rpc import Tools
from benchmarks.timing import Burst, in_turns, microseconds, ratios
from benchmarks.workload import Call, back_to_back, calling
from rushlight.gateway import Gateway

_TRANSPORTS = ("stdio", "HTTP")
_CODE = {
    ("Rushlight", "In turn"): "[call('api_NAME', each)['id'] for each in ten]",
    ("Rushlight", "Side by side"): "[reply['id'] for reply in call_each('api_NAME', ten)]",
    ("FastMCP", "In turn"): "return [(await call_tool('NAME', each))['id'] for each in ten]",
    ("FastMCP", "Side by side"): "import asyncio\n"
    "return [reply['id'] for reply in await asyncio.gather(*[call_tool('NAME', each) for each in ten])]",
}
_MANNERS = ("In turn", "Side by side")


def measure(bench: Bench) -> Report:
    size, turns, requests = (10, 1, 1) if bench.quick else (1_000, 7, 7)
    with bench.api() as url, ExitStack() as stack:
        document = bench.document(size)
        ours = bench.rushlight(document, "--base-url", url).indexed()
        stack.enter_context(patch.dict(os.environ, ours.environment))
        gateway = Gateway({"api": {"openapi": str(document), "base_url": url}})
        clients: dict[tuple[str, str], Tools] = {
            ("Rushlight", "library"): stack.enter_context(in_process(gateway))
        }
        servers = {"Rushlight": ours}
        if bench.peer_python:
            servers["FastMCP"] = bench.fastmcp(document, "--base-url", url, "--tuned", "--code")
        for side, server in servers.items():
            clients |= {(side, route): stack.enter_context(server.connect(route)) for route in _TRANSPORTS}
        variants = {
            (side, route, manner): _burst(client, side, manner)
            for (side, route), client in clients.items()
            for manner in _MANNERS
        }
        times = in_turns(variants, turns, requests)

    rows = [[", ".join(key), *(microseconds(times[*key, manner]) for manner in _MANNERS)] for key in clients]
    targets = []
    if bench.peer_python:
        ratio = median(ratios(times["FastMCP", "stdio", "In turn"], times["Rushlight", "stdio", "In turn"]))
        targets.append(Target.times_better("A script of ten calls, against FastMCP's code mode", 10, ratio))
    return Report(table([f"Ten calls, at {size:,} operations", *_MANNERS], rows), targets=targets)


def _burst(client: Tools, side: str, manner: str) -> Burst:
    (resource,) = documents.resources(5)
    body = _CODE[side, manner].replace("NAME", f"get{resource.model}")

    def plan(number: int) -> Call:
        code = {"code": f"ten = [{{'id': f'{number}-{{n}}'}} for n in range(10)]\n{body}"}
        last = f"{resource.path}/{number}-9"
        if side == "FastMCP":
            return "execute", code, last
        return "call_tool", {"name": "script", "arguments": code}, last

    return back_to_back(calling(client, plan))
