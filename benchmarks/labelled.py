"""Sets of labelled queries, each with the catalogue that it is about.

`DATA/search/SET/queries.jsonl` is about the MCP tools in `tools.json.gz` beside it, or else about the
documents whose names begin with the sources in its labels: those beside it, or else those in `DATA/specs`.
"""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rushlight.gateway import Registry
from rushlight.gateway.cli.search_eval import Labelled, read_queries

NOWHERE = "http://127.0.0.1:9"  # Real documents name live servers.


@dataclass(frozen=True, slots=True)
class LabelledSet:
    name: str
    sources: dict[str, Any]
    queries: list[Labelled]

    @property
    def is_rest(self) -> bool:
        return all(isinstance(source, dict) for source in self.sources.values())


def labelled_sets(data: Path) -> list[LabelledSet]:
    sets = []
    for file in sorted(data.glob("search/*/queries.jsonl")):
        queries, tools = read_queries(file), file.with_name("tools.json.gz")
        folder = file.parent if any(file.parent.glob("*.gz")) else data / "specs"
        sources = {"set": _registry(tools)} if tools.exists() else _documents(folder, queries)
        sets.append(LabelledSet(file.parent.name, sources, queries))
    return sets


def rest_set(data: Path) -> LabelledSet:
    return next(labelled for labelled in labelled_sets(data) if labelled.name == "rest")


def _registry(tools: Path) -> Registry:
    registry = Registry()
    for tool in json.loads(gzip.decompress(tools.read_bytes()))["tools"]:
        description = tool.get("description") or tool["name"]
        registry.add(
            tool["name"],
            tool["inputSchema"] | {"type": "object"},
            lambda given: given,
            description=description,
        )
    return registry


def _documents(folder: Path, queries: list[Labelled]) -> dict[str, Any]:
    names = sorted({label.split()[0] for query in queries for label in query.labels})
    return {name: {"openapi": str(min(folder.glob(f"{name}*"))), "base_url": NOWHERE} for name in names}
