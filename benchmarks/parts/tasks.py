"""Every byte read and every request made to finish ten tasks, beside FastMCP's code mode."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks.bench import Bench
from benchmarks.helpdesk import api
from benchmarks.helpdesk.records import Desk
from benchmarks.helpdesk.replay import Conversation, Cost, WithFastMCP, WithRushlight
from benchmarks.helpdesk.tasks import TASKS
from benchmarks.processes import Server
from benchmarks.report import Report, Target, table

_HITS = {"five hits": False, "fewest hits": True}


@dataclass(frozen=True, slots=True)
class _Run:
    opening: int
    tasks: list[Cost]

    @property
    def total(self) -> Cost:
        return sum(self.tasks, Cost())

    @property
    def read(self) -> int:
        return self.opening + self.total.read


def measure(bench: Bench) -> Report:
    document = bench.scratch / "desk.json"
    document.write_text(json.dumps(api.document(10 if bench.quick else 300)), encoding="utf-8")
    sides: dict[str, tuple[Callable[[str], Server], type[Conversation]]] = {
        "Rushlight": (lambda url: bench.rushlight(document, "--base-url", url).indexed(), WithRushlight)
    }
    if bench.peer_python:
        # Not tuned: without `validate_output` it does not say what an operation returns.
        sides["FastMCP"] = partial(bench.fastmcp, document, "--code", "--base-url"), WithFastMCP
    runs = {(side, hits): _run(*sides[side], _HITS[hits]) for hits in _HITS for side in sides}

    totals = table(
        ["Ten tasks", "Requests", "Bytes read", "Tool list", "Finding", "Results", "Bytes written"],
        [[", ".join(key), *(f"{figure:,}" for figure in _figures(run))] for key, run in runs.items()],
    )
    each = table(
        ["Requests / bytes read", *map(", ".join, runs)],
        [
            [task.title, *(f"{run.tasks[n].requests} / {run.tasks[n].read:,}" for run in runs.values())]
            for n, task in enumerate(TASKS)
        ],
    )
    targets = [
        Target.times_better(
            f"Bytes read in ten tasks, {hits}, against FastMCP's code mode",
            1,
            runs["FastMCP", hits].read / runs["Rushlight", hits].read,
        )
        for hits in _HITS
        if bench.peer_python
    ]
    return Report(f"{totals}\n\n{each}", targets=targets)


def _run(server: Callable[[str], Server], kind: type[Conversation], fewest_hits: bool) -> _Run:
    desk = Desk()
    with api.serving(desk) as url, server(url).connect() as client:
        conversation = kind(client, desk, fewest_hits)
        return _Run(client.opening_bytes(), [conversation.do(task) for task in TASKS])


def _figures(run: _Run) -> list[int]:
    total = run.total
    return [total.requests, run.read, run.opening, total.finding, total.results, total.written]
