"""Compiles one document, with all the files that it refers to."""

from pathlib import Path

import msgspec

from rushlight.catalogue.source_index import build_source_index
from rushlight.catalogue.text import plain
from rushlight.gateway.sources.openapi.document.blocks import compress
from rushlight.gateway.sources.openapi.document.compiled import Head, Job, Outcome
from rushlight.gateway.sources.openapi.document.entries import NOTE, EntryWriter
from rushlight.gateway.sources.openapi.document.limits import DocumentError, LimitError
from rushlight.gateway.sources.openapi.document.operations import OperationReader
from rushlight.gateway.sources.openapi.document.packer import TableWriter
from rushlight.gateway.sources.openapi.document.references import References
from rushlight.gateway.sources.openapi.document.values import as_text
from rushlight.gateway.system.cache import Cache


def compile_document(job: Job) -> Outcome:
    """A faulty document is an `Outcome` with an error, not an exception. It never uses the network."""
    references = References(job)
    try:
        compiled = _compile(job, references)
    except (DocumentError, LimitError, RecursionError) as error:
        reason = "it nests too deeply to be read" if isinstance(error, RecursionError) else str(error)
        return Outcome(reason, sorted(references.wanted), list(references.inputs))
    if compiled is None:
        return Outcome(wanted=sorted(references.wanted))
    if job.cache_folder and Cache(Path(job.cache_folder)).write(job.key(), *compiled):
        return Outcome()
    return Outcome(compiled=compiled)


def _compile(job: Job, references: References) -> tuple[bytes, bytes] | None:
    reader = OperationReader(references.read_root(), references)
    table = TableWriter(references, ref_siblings=reader.version[:3] > "3.0")
    added = [(found, table.add(found.compiled)) for found in reader.operations()]
    table.add_schemas()
    if references.wanted:
        return None
    faults = table.faults([found.compiled for found, _ in added])
    broken = [(f"{f.method} {f.path}", fault) for (f, _), fault in zip(added, faults, strict=True) if fault]
    sound = [pair for pair, fault in zip(added, faults, strict=True) if not fault]

    writer = EntryWriter(references)
    title = plain(as_text(references.peek(reader.document.get("info")).get("title"))[:NOTE])
    index = build_source_index(job.source, [writer.entry(found) for found, _ in sound], job.curation, title)
    routes = {at: found.route for at, (found, _) in enumerate(sound) if found.route != (found.path, {})}
    body, contents = table.finish([record for _, record in sound], routes)
    compressed, block_bounds = compress(body)
    head = Head(
        inputs=list(references.inputs.values()),
        index=index.to_bytes(),
        skipped=reader.skipped + broken,
        serverless=sum(
            sound[operation.position][0].compiled.server is None for operation in index.operations
        ),
        contents=contents,
        block_bounds=block_bounds,
        unreadable=references.unreadable,
    )
    return msgspec.msgpack.encode(head), compressed
