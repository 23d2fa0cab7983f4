"""Scores search on labelled queries, through the same tools as an assistant."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rushlight.catalogue.catalogue import Catalogue
from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.gateway.errors import ConfigError
from rushlight.gateway.tools.local_client import LocalClient

DEPTH = 20  # MRR counts no rank beyond one full page.


class Labelled(msgspec.Struct):
    """One line of the file of queries. A hit on any one of its labels counts."""

    query: str
    relevant: list[str] | str

    @property
    def labels(self) -> list[str]:
        return [self.relevant] if isinstance(self.relevant, str) else self.relevant


@dataclass(frozen=True, slots=True)
class Outcome:
    """How one query fared. `rank` counts from 1, and is None if no relevant hit is within `DEPTH`."""

    query: Labelled
    rank: int | None
    first: str | None
    """The first hit, or the error's message."""


def read_queries(path: Path) -> list[Labelled]:
    """Those that have labels. Raises `ConfigError`."""
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"cannot read {path}: {getattr(error, 'strerror', 'it is not UTF-8')}") from None
    queries = []
    for number, line in enumerate(lines, 1):
        try:
            queries += [msgspec.json.decode(line, type=Labelled)] if line.strip() else []
        except (msgspec.DecodeError, RecursionError) as error:
            raise ConfigError(
                f'{path}, line {number}: expected {{"query":…,"relevant":[…]}}: {error}'
            ) from None
    if not (labelled := [query for query in queries if query.labels]):
        raise ConfigError(f"{path} has no labelled query")
    return labelled


def spellings(operation: Operation) -> tuple[str, ...]:
    """The labels that mean it."""
    return operation.name, operation.origin, f"{operation.source} {operation.origin}"


def scores(ranks: Sequence[int | None]) -> dict[str, float]:
    """hit@1 and hit@5 in percent, and the mean reciprocal rank."""
    found = [rank for rank in ranks if rank]
    return {
        "hit@1": round(100 * sum(rank <= 1 for rank in found) / len(ranks), 1),
        "hit@5": round(100 * sum(rank <= 5 for rank in found) / len(ranks), 1),
        "mrr": round(sum(1 / rank for rank in found) / len(ranks), 3),
    }


async def evaluate(client: LocalClient, catalogue: Catalogue, queries: Sequence[Labelled]) -> JsonObject:
    """The scores, each query whose first hit is not relevant, and the labels that name no operation."""
    outcomes = [await _try(client, catalogue, query) for query in queries]
    known = {label for operation in catalogue.operations for label in spellings(operation)}
    return {
        "queries": len(queries),
        **scores([outcome.rank for outcome in outcomes]),
        "misses": [
            {"query": o.query.query, "rank": o.rank, "first": o.first, "relevant": o.query.labels}
            for o in outcomes
            if o.rank != 1
        ],
        "unknown_labels": sorted({label for query in queries for label in query.labels} - known),
    }


async def _try(client: LocalClient, catalogue: Catalogue, query: Labelled) -> Outcome:
    reply = await client.search(query.query, DEPTH)
    if reply.failed:
        return Outcome(query, None, reply.json["error"]["message"])
    hits = [hit for line in reply.json["tools"] if (hit := catalogue.find(line["name"]))]
    ranks = (rank for rank, hit in enumerate(hits, 1) if not set(spellings(hit)).isdisjoint(query.labels))
    return Outcome(query, next(ranks, None), hits[0].name if hits else None)
