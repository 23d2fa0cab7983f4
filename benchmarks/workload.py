"""The requests that are timed. Each method makes one, checks its reply and gives its seconds."""

import itertools
import json
import time
from collections.abc import Callable, Mapping
from typing import Any

from benchmarks import documents
from benchmarks.rpc import Client, Failure, Tools, require
from benchmarks.timing import Burst

Request = Callable[[int], float]
Call = tuple[str, dict[str, Any], str]
"""A tool, its arguments, and what its reply must hold."""

# A query's vector is cached and its digits are ignored, so only other words make another query.
_MANNERS = "now today again please quickly soon first here tonight tomorrow promptly once"
_OPENINGS = ("get a", "get one", "get the", "get my", "get our", "get that", "get this", "get their")


class Workload:
    """Requests about a generated document, for a server whose operations' names begin with `prefix`."""

    def __init__(self, tools: Tools, operations: int, prefix: str = "api_", direct: bool = False) -> None:
        self._tools, self._prefix, self._direct = tools, prefix, direct
        resources = documents.resources(operations)
        self._repeated = resources[:5]  # So that building a schema on first use falls in the discarded turn.
        self._queries = itertools.product(_MANNERS.split(), _OPENINGS, resources)
        self._next_page: Mapping[str, Any] | None = None

    def search(self, number: int) -> float:
        manner, opening, resource = next(self._queries)
        query = {"query": f"{opening} {resource.words} {manner}"}
        return self._tools.time_tool("search_tools", query, f"{self._prefix}get{resource.model}")

    def details(self, number: int) -> float:
        resource = self._repeated[number % len(self._repeated)]
        name = {"name": f"{self._prefix}get{resource.model}"}
        return self._tools.time_tool("get_tool_details", name, resource.path)

    def call(self, number: int) -> float:
        return self._tools.time_tool(*self.planned_call(number))

    def planned_call(self, number: int) -> Call:
        resource = self._repeated[number % len(self._repeated)]
        return *self._spelled(f"get{resource.model}", {"id": str(number)}), f"{resource.path}/{number}"

    def page(self, number: int) -> float:
        """The next page of a long result. The call that begins one is not timed."""
        if not self._next_page:
            texts = self._tools.texts(*self._spelled(f"list{self._repeated[0].model}s", {"q": "all"}))
            self._next_page = json.loads(texts[-1])["gateway"]["next"]
        assert self._next_page
        seconds, result = self._tools.timed(self._next_page["tool"], self._next_page["arguments"])
        require(result, "record-")
        note = result["content"][-1]["text"]
        self._next_page = json.loads(note)["gateway"].get("next") if note.startswith('{"gateway"') else None
        return seconds

    def listing(self, number: int) -> float:
        assert isinstance(self._tools, Client)
        began = time.perf_counter()
        (tools,) = self._tools.listing()
        seconds = time.perf_counter() - began
        if b"call_tool" not in tools:
            raise Failure(f"Expected the three tools, and got {tools[:500]!r}")
        return seconds

    def _spelled(self, name: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        name = self._prefix + name
        return (name, arguments) if self._direct else ("call_tool", {"name": name, "arguments": arguments})


def planned_echo(number: int) -> Call:
    return "echo", {"text": f"call {number}"}, f"call {number}"


def calling(tools: Tools, plan: Callable[[int], Call]) -> Request:
    return lambda number: tools.time_tool(*plan(number))


def back_to_back(request: Request) -> Burst:
    return lambda numbers: [request(number) for number in numbers]
