"""Reports the share of list operations, in the given OpenAPI documents, whose paging is recognised.

    python benchmarks/paging_styles.py github.json stripe.json …

These definitions use nothing of the recogniser's:

- A list operation is a GET whose documented result is an array, or an object that has an array among its
  properties and is not itself one thing: it has no `id`, and its path does not end in a variable.
- It is paged if the name or description of an argument, or the name of a result's field, has one of the words
  in `PAGING_WORDS`. Otherwise its document shows no sign of paging, and one call gives it whole.

A paged operation is recognised if the gateway finds its items in a reply made from its schema, and also
either an argument that moves through the list or a field that names the next page. No request is sent, so
this shows what is understood of a document, and not that the server keeps to it.
"""

import argparse
import asyncio
import logging
import re
from collections import Counter
from pathlib import Path
from typing import Any

from rushlight.catalogue.operation import Operation
from rushlight.catalogue.text import to_json
from rushlight.gateway import Gateway
from rushlight.gateway.calls import Result
from rushlight.gateway.sources.base import Definition
from rushlight.gateway.tools.paging.parameters import Position
from rushlight.gateway.tools.paging.style import Earlier, NoList, Paging
from rushlight.policies.shapes import Shape

PAGING_WORDS = re.compile(r"\b(pages?|pagina\w+|paging|cursor|offset|limit|skip|top|next|more|max results)\b")
UNUSED_BASE_URL = "http://127.0.0.1:9"  # The documents name live servers.
COLUMNS = "lists", "paged", "recognised"


def is_list(operation: Operation, result: Shape) -> bool:
    is_one_thing = "id" in result.fields or operation.path.endswith("}")
    has_array = any("array" in field.types for field in result.fields.values())
    return operation.method.upper() == "GET" and ("array" in result.types or (has_array and not is_one_thing))


def is_paged(operation: Operation, definition: Definition, result: Shape) -> bool:
    arguments = definition.input_schema["properties"]
    arguments = {name: one for name, one in arguments.items() if f"{{{name}}}" not in operation.path}
    text = " ".join([*arguments, *result.fields, *(one.get("description", "") for one in arguments.values())])
    return bool(PAGING_WORDS.search(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", text).lower()))


def sample(shape: Shape, depth: int = 2) -> Any:
    if "array" in shape.types:
        return [{"id": 1}, {"id": 2}]
    return {name: sample(one, depth - 1) for name, one in shape.fields.items()} or None if depth else None


async def is_recognised(paging: Paging, result: Shape) -> bool:
    try:
        page = await paging.page(Result.of_text(to_json(sample(result))), Position({}), Earlier())
    except NoList:
        return False
    return bool(page.about.count and (paging.parameters.moving or paging.promises_next))


async def survey(document: Path, show_misses: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    async with Gateway({"api": {"openapi": str(document), "base_url": UNUSED_BASE_URL}}) as gateway:
        for operation in gateway.snapshot.catalogue.operations:
            definition = gateway.snapshot.prepare(operation).definition
            result = Shape((definition.returns and definition.returns()) or {})
            if not is_list(operation, result):
                continue
            counts["lists"] += 1
            if is_paged(operation, definition, result):
                counts["paged"] += 1
                if await is_recognised(Paging(operation, definition, None), result):
                    counts["recognised"] += 1
                elif show_misses:
                    print(f"  not recognised: {operation.origin}")
    return counts


def row(name: str, counts: Counter[str]) -> str:
    share = f"{counts['recognised'] / counts['paged']:.1%}" if counts["paged"] else ""
    return f"| {name} | {' | '.join(f'{counts[column]:,}' for column in COLUMNS)} | {share} |"


async def main(documents: list[Path], show_misses: bool) -> None:
    print("| Document | List operations | Paged | Recognised | Share of paged |\n|---|---:|---:|---:|---:|")
    total: Counter[str] = Counter()
    for document in documents:
        total += (counts := await survey(document, show_misses))
        print(row(document.name, counts), flush=True)
    print(row("All", total))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("documents", type=Path, nargs="+")
    parser.add_argument("--misses", action="store_true", help="name each operation that is not recognised")
    options = parser.parse_args()
    logging.basicConfig(level=logging.ERROR)
    asyncio.run(main(options.documents, options.misses))
