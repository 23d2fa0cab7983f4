"""What search is told about an operation."""

import re
from itertools import islice
from typing import Any

from rushlight.catalogue.index.analysis import split_name
from rushlight.catalogue.operation import Entry, JsonObject
from rushlight.catalogue.schemas.structure import mapping, sequence
from rushlight.catalogue.source_index import INDEXED_DESCRIPTION
from rushlight.catalogue.text import plain
from rushlight.gateway.sources.openapi.document.annotations import annotations
from rushlight.gateway.sources.openapi.document.operations import Found
from rushlight.gateway.sources.openapi.document.references import References
from rushlight.gateway.sources.openapi.document.values import as_text, as_texts, is_true

RAW_DESCRIPTION = 2 * INDEXED_DESCRIPTION  # Characters before cleaning, of which up to half are markup.
NOTE = 200
MAX_NAME = 500
MAX_FIELDS = 60
MAX_BRANCHES = 12
MAX_ENUM = 12

_VERBS = {"GET": "Get", "POST": "Create", "PUT": "Replace", "PATCH": "Update", "DELETE": "Delete"}
_VERSION = re.compile(r"v?\d[\d.]*|api")

_Fields = tuple[list[str], list[str]]


class EntryWriter:
    """One for each document, so that the text of a shared body or parameter is cleaned only once."""

    def __init__(self, references: References) -> None:
        self._peek = references.peek
        self._notes: dict[str, str] = {}
        self._bodies: dict[str, _Fields] = {}

    def entry(self, found: Found) -> Entry:
        operation, method, path = found.operation, found.method, found.path
        operation_id = as_text(operation.get("operationId")).strip()[:MAX_NAME]
        summary = plain(as_text(operation.get("summary"))[:RAW_DESCRIPTION])
        description = plain(as_text(operation.get("description"))[:RAW_DESCRIPTION])
        if not summary and not description:
            summary = split_name(operation_id).capitalize() or _phrase(method, path)
        words: list[str] = []
        notes: list[str] = []
        for argument in found.compiled.arguments:
            self._add(argument.name, argument.schema, argument.notes, words, notes)
        if payload := found.compiled.payload:
            body_words, body_notes = self._body(payload.schema)
            words += body_words
            notes += body_notes
        return Entry(
            own_name=operation_id or _route_name(method, path),
            origin=f"{method} {path}",
            summary=summary,
            description=description,
            annotations=annotations(method, operation_id, path),
            tags=tuple(as_texts(operation.get("tags"))),
            method=method,
            path=path,
            deprecated=is_true(operation.get("deprecated")),
            parameter_words=tuple(words),
            parameter_notes=tuple(notes),
        )

    def _add(self, name: str, raw: Any, about: JsonObject, words: list[str], notes: list[str]) -> None:
        schema = self._peek(raw)
        words.append(name)
        if values := schema.get("enum"):
            words += [value for value in sequence(values)[:MAX_ENUM] if type(value) is str]
        if type(text := about.get("description") or schema.get("description")) is str:
            if (note := self._notes.get(text)) is None:
                note = self._notes[text] = plain(text[:NOTE])
            notes.append(note)

    def _body(self, schema: Any) -> _Fields:
        if type(ref := mapping(schema).get("$ref")) is not str:
            return self._fields(schema)
        if ref not in self._bodies:
            self._bodies[ref] = self._fields(schema)
        return self._bodies[ref]

    def _fields(self, schema: Any) -> _Fields:
        """The top-level fields, also those of the schemas that it combines or lists."""
        fields: JsonObject = {}
        branches = [schema]
        for branch in map(self._peek, islice(branches, MAX_BRANCHES)):
            fields.update(islice(mapping(branch.get("properties")).items(), MAX_FIELDS))
            for keyword in ("allOf", "oneOf", "anyOf"):
                branches += sequence(branch.get(keyword))[:MAX_BRANCHES]
            if "items" in branch:
                branches.append(branch["items"])
        words: list[str] = []
        notes: list[str] = []
        for name, field in islice(fields.items(), MAX_FIELDS):
            if not is_true(mapping(field).get("readOnly")):
                self._add(name, field, {}, words, notes)
        return words, notes


def _route_name(method: str, path: str) -> str:
    """`GET /crates/{id}` as `get_crates_by_id`."""
    return "_".join([method.lower(), *(re.findall(r"[^\W_]+", path.replace("{", "by_")) or ["root"])])


def _phrase(method: str, path: str) -> str:
    """`GET /v1/crates/{id}` as `Get crates by id`."""
    segments = [segment for segment in path.split("/") if segment and not _VERSION.fullmatch(segment)]
    words = [split_name(segment) for segment in segments if not segment.startswith("{")]
    if segments and segments[-1].startswith("{"):
        words.append(f"by {split_name(segments[-1])}")
    return " ".join([_VERBS.get(method, method.capitalize()), *(words or ["the root"])])
