"""How often a right operation is first, and among five: both rankers, Whoosh's searcher and FastMCP."""

import asyncio
import json
import subprocess
from collections.abc import Sequence
from statistics import mean
from typing import Any

from whoosh import analysis, fields, query
from whoosh.filedb.filestore import RamStorage

from benchmarks.bench import PROGRAMS, Bench
from benchmarks.labelled import LabelledSet, labelled_sets
from benchmarks.report import NEEDS_DATA, Report, table
from rushlight.catalogue.index.analysis import split_name
from rushlight.catalogue.schemas.structure import fields_of, mapping
from rushlight.gateway import Gateway
from rushlight.gateway.cli.search_eval import scores, spellings
from rushlight.gateway.config.settings import DEFAULT_MODEL
from rushlight.gateway.system.cores import cores
from rushlight.gateway.tools.snapshot import Snapshot

Hits = list[list[str]]
Tool = dict[str, Any]


def measure(bench: Bench) -> Report:
    if bench.data is None:
        return NEEDS_DATA
    sets = labelled_sets(bench.data)
    found = {labelled.name: asyncio.run(_score(bench, labelled)) for labelled in sets}
    rankers = list(found[sets[0].name])

    def row(title: str, chosen: Sequence[LabelledSet]) -> list[str]:
        figures = ([mean(found[s.name][r][k] for s in chosen) for k in ("hit@1", "hit@5")] for r in rankers)
        count = sum(len(labelled.queries) for labelled in chosen)
        return [title, f"{count:,}", *(f"{first:.1f} / {five:.1f}" for first, five in figures)]

    rows = [row(labelled.name, [labelled]) for labelled in sorted(sets, key=lambda s: not s.is_rest)]
    if of_tools := [labelled for labelled in sets if not labelled.is_rest]:
        rows.append(row("Mean of the tool sets", of_tools))
    return Report(table(["hit@1 / hit@5, in percent", "Queries", *rankers], rows))


async def _score(bench: Bench, labelled: LabelledSet) -> dict[str, dict[str, float]]:
    texts = [labelled_query.query for labelled_query in labelled.queries]
    hits: dict[str, Hits] = {}
    for title, model in (("Rushlight, hybrid", DEFAULT_MODEL), ("Rushlight, keywords", "none")):
        async with Gateway(labelled.sources, search={"model": model}) as gateway:
            snapshot, client = gateway.snapshot, gateway.client()
            await gateway.runtime.embeddings.complete(snapshot.catalogue, cores(), int)
            replies = [await client.search(text) for text in texts]
            hits[title] = [[hit["name"] for hit in reply.json.get("tools", ())] for reply in replies]
    tools = _tools(snapshot)
    hits["Whoosh"] = _whoosh(tools, texts)
    if bench.peer_python:
        job = json.dumps({"tools": tools, "queries": texts}).encode()
        hits["FastMCP"] = json.loads(
            subprocess.check_output([bench.peer(), PROGRAMS / "fastmcp_search.py"], input=job)
        )

    def rank(names: list[str], labels: list[str]) -> int | None:
        operations = filter(None, map(snapshot.catalogue.find, names))
        return next((n for n, hit in enumerate(operations, 1) if set(spellings(hit)) & set(labels)), None)

    labels = [labelled_query.labels for labelled_query in labelled.queries]
    return {title: scores(list(map(rank, names, labels))) for title, names in hits.items()}


def _tools(snapshot: Snapshot) -> list[Tool]:
    """The same operations for the others, since FastMCP cannot load some documents. Bodies are flattened."""
    tools = []
    for operation in snapshot.catalogue.operations:
        prepared = snapshot.prepare(operation)
        schema = prepared.definition.input_schema
        named = fields_of(schema, schema)
        named |= fields_of(schema, *named.pop("body", ())) if operation.method else {}
        properties = {
            name: {"description": str(mapping(parts[0]).get("description", ""))}
            for name, parts in named.items()
            if parts
        }
        parameters = {"type": "object", "properties": properties}
        tools.append({"name": operation.name, "description": prepared.description, "parameters": parameters})
    return tools


def _whoosh(tools: list[Tool], texts: list[str]) -> Hits:
    analyser = analysis.StemmingAnalyzer()
    schema = fields.Schema(name=fields.STORED, text=fields.TEXT(analyser, phrase=False))
    index = RamStorage().create_index(schema)
    with index.writer() as writer:
        for tool in tools:
            names = split_name(" ".join([tool["name"], *tool["parameters"]["properties"]]))
            writer.add_document(name=tool["name"], text=f"{names} {tool['description']}")
    with index.searcher() as searcher:
        queries = (query.Or([query.Term("text", token.text) for token in analyser(text)]) for text in texts)
        return [[hit["name"] for hit in searcher.search(each, limit=5)] for each in queries]
