"""Whether `call_tool` on a Python function costs more in a large catalogue than in a small one."""

import asyncio
import sys
import time
from contextlib import ExitStack
from functools import partial
from itertools import product
from statistics import median, quantiles
from typing import Any

from benchmarks.bench import PROGRAMS, Bench
from benchmarks.processes import Server
from benchmarks.programs import functions
from benchmarks.report import Report, table, verdict
from benchmarks.rpc import Client, require
from benchmarks.timing import Burst, in_turns, microseconds, ratios
from rushlight.gateway import Gateway

_TOLERANCE = 0.2


def measure(bench: Bench) -> Report:
    small, large, turns, requests = (10, 20, 2, 2) if bench.quick else (10, 10_000, 40, 25)
    variants: dict[tuple[str, str, int], Burst] = {}
    with ExitStack() as stack:
        runner = stack.enter_context(asyncio.Runner())
        for size in (small, large):
            gateway = functions.gateway(size)
            runner.run(gateway.start())
            stack.callback(_close, runner, gateway)
            server = Server([sys.executable, PROGRAMS / "functions.py"], [str(size)])
            client = stack.enter_context(server.connect())
            for style in functions.STYLES:
                variants["library", style, size] = partial(_in_library, runner, gateway, style, size)
                variants["stdio", style, size] = partial(_over_stdio, client, style, size)
        times = in_turns(variants, turns, requests)

    rows = []
    for path, style in product(("library", "stdio"), functions.STYLES):
        few, many = times[path, style, small], times[path, style, large]
        growth = ratios(many, few)
        low, _, high = quantiles(growth, method="inclusive")
        figures = [microseconds(few), microseconds(many), f"{median(growth):.2f}", f"{low:.2f} to {high:.2f}"]
        rows.append([path, style, *figures, verdict(abs(median(growth) - 1) <= _TOLERANCE)])
    sizes = [f"{size:,} operations" for size in (small, large)]
    header = ["Path", "Function", *sizes, "Ratio", "Middle half of turns", f"Within {_TOLERANCE:.0%}"]
    return Report(table(header, rows, labels=2))


def _call(style: str, size: int, request: int) -> tuple[dict[str, Any], str]:
    """A call and its answer. Five functions take turns, spread from one end of the catalogue to the other."""
    number = 2 * (request % 5 * (size // 2 - 1) // 4) + functions.STYLES.index(style)
    call = {"name": f"shop_quote{number}", "arguments": {"item": "candles", "quantity": request}}
    return call, f"{request} of candles from aisle {number}."


def _over_stdio(client: Client, style: str, size: int, requests: range) -> list[float]:
    return [client.time_tool("call_tool", *_call(style, size, request)) for request in requests]


def _in_library(
    runner: asyncio.Runner, gateway: Gateway, style: str, size: int, requests: range
) -> list[float]:
    client = gateway.client()

    async def burst() -> list[float]:
        seconds = []
        for request in requests:
            call, expected = _call(style, size, request)
            began = time.perf_counter()
            reply = await client.tool("call_tool", call)
            seconds.append(time.perf_counter() - began)
            require(reply.result, expected)
        return seconds

    return runner.run(burst())


def _close(runner: asyncio.Runner, gateway: Gateway) -> None:
    runner.run(gateway.close())
