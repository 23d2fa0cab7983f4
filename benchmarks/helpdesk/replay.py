"""Replays the tasks in one conversation with a gateway, and counts what a model would read and write."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass

from benchmarks.documents import Json
from benchmarks.helpdesk.records import Desk
from benchmarks.helpdesk.tasks import QUESTIONS, Task
from benchmarks.rpc import Client, Failure

_USUAL_HITS, _MOST_HITS = 5, 20


@dataclass(slots=True)
class Cost:
    requests: int = 0
    finding: int = 0
    """Bytes read of searches and details."""
    results: int = 0
    written: int = 0
    """Bytes of the requests' arguments."""

    @property
    def read(self) -> int:
        return self.finding + self.results

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*map(sum, zip(astuple(self), astuple(other), strict=True)))


class Conversation(ABC):
    """With `fewest_hits`, each search has the smallest limit that will do, as only hindsight could choose."""

    def __init__(self, client: Client, desk: Desk, fewest_hits: bool) -> None:
        self._client, self._desk, self._fewest_hits = client, desk, fewest_hits
        self._right = Desk()
        self._shown: dict[str, str] = {}
        self._cost = Cost()

    def do(self, task: Task) -> Cost:
        """An operation that an earlier reply described is not looked up again."""
        self._cost = Cost()
        if unknown := [name for name in task.needs if name not in self._shown]:
            self._search(unknown)
        if unclear := self._unclear(task):
            self._details(unclear)
        if unclear := self._unclear(task):
            raise Failure(f"{task.title}: the step uses what was never shown of {unclear}.")
        self._cost.finding, self._cost.results = self._cost.results, 0
        answer, right = json.loads(self._ask(*self._step(task))), task.directly(self._right)
        if answer != right:
            raise Failure(f"{task.title}: expected {right}, and got {answer}.")
        if self._desk.tables != self._right.tables:
            raise Failure(f"{task.title}: the records are not as the task should leave them.")
        return self._cost

    def _unclear(self, task: Task) -> list[str]:
        return [
            name
            for name, words in task.needs.items()
            if not set(words.split()) <= set(re.findall(r"\w+", self._shown.get(name, "")))
        ]

    def _ask(self, tool: str, arguments: Json) -> str:
        """The first block of the reply. Every block is counted."""
        texts = self._client.texts(tool, arguments)
        self._cost.requests += 1
        self._cost.results += sum(len(text.encode()) for text in texts)
        self._cost.written += len(json.dumps(arguments, separators=(",", ":")))
        return texts[0]

    def _limited(self, tool: str, arguments: Json, names: list[str], least: int) -> Json:
        """The arguments with the smallest limit that names every operation. These trials are not counted."""
        for limit in range(least, _MOST_HITS + 1):
            text = self._client.texts(tool, arguments | {"limit": limit})[0]
            if all(re.search(rf"{name}\b", text) for name in names):
                return arguments | {"limit": limit}
        raise Failure(f"{arguments} does not find {names}.")

    @abstractmethod
    def _search(self, names: list[str]) -> None: ...

    @abstractmethod
    def _details(self, names: list[str]) -> None: ...

    @abstractmethod
    def _step(self, task: Task) -> tuple[str, Json]: ...


class WithRushlight(Conversation):
    def _search(self, names: list[str]) -> None:
        query = {"query": "; ".join(QUESTIONS[name] for name in names)}
        arguments = self._limited("search_tools", query, names, 1 if self._fewest_hits else _USUAL_HITS)
        for hit in json.loads(self._ask("search_tools", arguments))["tools"]:
            if "args" in hit:
                self._shown[hit["name"].removeprefix("desk_")] = f"{hit['args']} {hit.get('returns', '')}"

    def _details(self, names: list[str]) -> None:
        for name in names:
            details = self._ask("get_tool_details", {"name": f"desk_{name}"})
            self._shown[name] = f"{self._shown.get(name, '')} {details}"

    def _step(self, task: Task) -> tuple[str, Json]:
        return "call_tool", task.rushlight


class WithFastMCP(Conversation):
    """With the fewest hits, its search gives schemas at once. Five hits are cheaper to read as names."""

    def _search(self, names: list[str]) -> None:
        query = {"query": " ".join(QUESTIONS[name] for name in names)}
        if self._fewest_hits:
            self._learn(
                self._ask("search", self._limited("search", query | {"detail": "detailed"}, names, 1))
            )
        else:
            self._ask("search", self._limited("search", query, names, _USUAL_HITS))

    def _details(self, names: list[str]) -> None:
        self._learn(self._ask("get_schema", {"tools": names}))

    def _learn(self, markdown: str) -> None:
        for section in markdown.split("### ")[1:]:
            name, _, schemas = section.partition("\n")
            self._shown[name] = schemas

    def _step(self, task: Task) -> tuple[str, Json]:
        return "execute", {"code": task.fastmcp}
