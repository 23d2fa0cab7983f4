"""The bytes that a model reads from connecting until it can make a call, over the `rest` queries."""

import asyncio
import json
import resource
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import median

import msgspec

from benchmarks.bench import Bench
from benchmarks.labelled import NOWHERE, LabelledSet, rest_set
from benchmarks.processes import Server
from benchmarks.report import NEEDS_DATA, Report, Target, table
from benchmarks.rpc import Client, Failure
from rushlight.gateway import Gateway
from rushlight.gateway.cli.search_eval import spellings

_MEDIAN_GOAL, _MOST_GOAL = 4_000, 12_000
_PEER_SECONDS = 30
_PEERS = {"FastMCP, default": ("--search",), "FastMCP, tuned": ("--search", "--tuned")}


@dataclass(frozen=True, slots=True)
class _Task:
    source: str
    query: str
    right: list[str]
    """The names of the operations that would do."""


@dataclass(frozen=True, slots=True)
class _Cost:
    one_search: int
    paging_on: int
    """With every further page until a right operation shows, or the chain ends."""
    pages: int


def measure(bench: Bench) -> Report:
    if bench.data is None:
        return NEEDS_DATA
    rest = rest_set(bench.data)
    tasks = asyncio.run(_tasks(rest))
    config = bench.config(rest.sources)
    with bench.rushlight("--config", config).indexed().connect() as client:
        opening = client.opening_bytes()
        costs = [_cost(client, task, opening) for task in tasks]
    peers = _PEERS if bench.peer_python else {}
    with ThreadPoolExecutor(2) as pool:  # Nothing here is timed.
        listed = pool.submit(_direct, bench.rushlight("--config", config, "--mode", "direct"))
        theirs = {
            (source, peer): pool.submit(
                _peer_cell,
                bench.fastmcp(settings["openapi"], "--base-url", NOWHERE, *flags),
                [task.query for task in tasks if task.source == source],
            )
            for source, settings in rest.sources.items()
            for peer, flags in peers.items()
        }

    direct, rows = listed.result(), []
    for source in rest.sources:
        own = [cost.one_search for task, cost in zip(tasks, costs, strict=True) if task.source == source]
        beside = [theirs[source, peer].result() for peer in peers]
        rows.append([source, str(len(own)), _spread(own), f"{direct[source]:,}", *beside])
    paging = _spread([cost.paging_on for cost in costs])
    missed = sum(cost.pages > 1 for cost in costs)
    note = (
        f"For {missed} of the {len(tasks)} queries the first page has no right operation. A model that "
        f"pages on until one shows or the chain ends reads {paging} bytes, over all the queries."
    )
    read = [cost.one_search for cost in costs]
    targets = [
        Target(
            f"Bytes read before the first call, {title}",
            f"at most {goal:,} B",
            f"{size:,.0f} B",
            size <= goal,
        )
        for title, goal, size in (("median", _MEDIAN_GOAL, median(read)), ("largest", _MOST_GOAL, max(read)))
    ]
    header = ["Bytes, median / largest", "Queries", "Rushlight", "Direct mode", *peers]
    return Report(f"{table(header, rows)}\n\n{note}", targets=targets)


async def _tasks(rest: LabelledSet) -> list[_Task]:
    async with Gateway(rest.sources, search={"model": "none"}) as gateway:
        operations = gateway.snapshot.catalogue.operations
        names = {label: operation.name for operation in operations for label in spellings(operation)}
    return [
        _Task(
            each.labels[0].split()[0], each.query, [names[label] for label in each.labels if label in names]
        )
        for each in rest.queries
    ]


def _bytes(texts: list[str]) -> int:
    return sum(len(text.encode()) for text in texts)


def _cost(client: Client, task: _Task, opening: int) -> _Cost:
    pages = client.texts("search_tools", {"query": task.query})
    while True:
        page = json.loads(pages[-1])
        found = [hit["name"] for hit in page["tools"] if hit["name"] in task.right]
        if found or "next_cursor" not in page:
            break
        pages += client.texts("search_tools", {"cursor": page["next_cursor"]})
    fixed = opening + _bytes(client.texts("get_tool_details", {"name": (found or task.right)[0]}))
    return _Cost(fixed + _bytes(pages[:1]), fixed + _bytes(pages), len(pages))


def _direct(server: Server) -> Counter[str]:
    """The bytes of each source's descriptors."""
    sizes: Counter[str] = Counter()
    with server.connect() as client:
        for array in client.listing():
            for tool in msgspec.json.decode(array, type=list[msgspec.Raw]):
                sizes[msgspec.json.decode(tool)["name"].partition("_")[0]] += len(tool)
    return sizes


def _peer_cell(server: Server, queries: list[str]) -> str:
    read: list[int] = []
    with server.connect() as client:
        # Of CPU, so that a busy machine does not count against it.
        resource.prlimit(client.pid, resource.RLIMIT_CPU, (_PEER_SECONDS, 2 * _PEER_SECONDS))
        resource.prlimit(client.pid, resource.RLIMIT_CORE, (0, 0))
        try:
            opening = client.opening_bytes()
            for query in queries:
                read.append(opening + _bytes(client.texts("search_tools", {"query": query})))
        except (Failure, msgspec.DecodeError):
            if client.ending_signal() == signal.SIGXCPU:
                return f"{_spread(read)} (first {len(read)})" if read else f"no answer in {_PEER_SECONDS} s"
            if read:
                raise
            return "cannot load it"
    return _spread(read)


def _spread(sizes: list[int]) -> str:
    return f"{median(sizes):,.0f} / {max(sizes):,}"
