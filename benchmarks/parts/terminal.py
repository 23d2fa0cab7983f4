"""Whole commands, from start to exit: Rushlight's own, and a user's program with and without `add_mcp`."""

import sys
import time
from statistics import median

from benchmarks import documents
from benchmarks.bench import PROGRAMS, Bench
from benchmarks.processes import Server
from benchmarks.report import Report, Target, table
from benchmarks.rpc import Failure

_GOAL_SECONDS = 0.7
_SEARCH, _BARE, _MOUNTED = "`rushlight search`", "A Click program's command", "The same, with `add_mcp`"
_VERBS = ("list", "find", "show", "fetch", "get", "read", "view")


def measure(bench: Bench) -> Report:
    if bench.data:
        document, title = bench.data / "specs" / "github.json.gz", "GitHub"
        subject, name, arguments, path = "gists", "github_gists_get", '{"gist_id":"7"}', "/gists/"
    else:
        document, title, (resource,) = bench.document(5), "a generated document", documents.resources(5)
        subject, name, arguments, path = (
            resource.noun,
            f"api_get{resource.model}",
            '{"id":"7"}',
            resource.path,
        )
    program = [sys.executable, str(PROGRAMS / "echo_cli.py")]
    times: dict[str, list[float]] = {}
    with bench.api() as url:
        config = bench.config({name.partition("_")[0]: {"openapi": str(document), "base_url": url}})
        ours = bench.rushlight("--config", config).indexed()
        for verb in _VERBS[: 1 if bench.quick else None]:
            commands = {
                _SEARCH: (ours, ["search", f"{verb} {subject}"], subject),
                "`rushlight details`": (ours, ["details", name], path),
                "`rushlight call`": (ours, ["call", name, arguments], path),
                "`rushlight --help`": (bench.rushlight(), ["--help"], "search"),
                _BARE: (Server(program, ()), ["say", verb], verb),
                _MOUNTED: (Server(program, (), {"WITH_MCP": "1"}), ["say", verb], verb),
            }
            for row, command in commands.items():
                times.setdefault(row, []).append(_seconds(*command))

    rows = [[row, f"{median(seconds) * 1000:,.0f} ms"] for row, seconds in times.items()]
    search = median(times[_SEARCH])
    goal = Target(
        f"Warm {_SEARCH} on {title}", f"under {_GOAL_SECONDS} s", f"{search:.2f} s", search < _GOAL_SECONDS
    )
    return Report(table([f"Warm, on {title}", "Median"], rows), targets=[goal] if bench.data else [])


def _seconds(server: Server, command: list[str], expected: str) -> float:
    began = time.perf_counter()
    output = server.run(*command)
    seconds = time.perf_counter() - began
    if expected.encode() not in output:
        raise Failure(f"Expected {expected!r} from {command}, and got {output[:500]!r}")
    return seconds
