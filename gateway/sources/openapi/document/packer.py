"""Packs compiled operations, and every schema that they refer to, into the body of a compiled document."""

import re
from collections import Counter, defaultdict
from typing import Any
from urllib.parse import unquote

import msgspec

from rushlight.catalogue.path_keys import Route
from rushlight.gateway.sources.openapi.document.compiled import CompiledOperation, Contents, Span
from rushlight.gateway.sources.openapi.document.limits import DocumentError, LimitError
from rushlight.gateway.sources.openapi.document.references import References
from rushlight.gateway.sources.openapi.document.schemas import Converter, Use
from rushlight.gateway.sources.openapi.document.subtypes import Subtypes
from rushlight.gateway.sources.openapi.locations import stem

MAX_KEY = 48
MAX_GROWTH = 3  # Shared parameters are written out for each operation, so a body may outgrow its document.

_REF = re.compile(rb'"\$ref":("[^"\\]*(?:\\.[^"\\]*)*")')
_encode = msgspec.json.Encoder().encode


class TableWriter:
    """`add` every operation, then call `add_schemas`, `faults` and `finish`. Raises `LimitError`."""

    def __init__(self, references: References, ref_siblings: bool) -> None:
        self._references, self._ref_siblings = references, ref_siblings
        self._body = bytearray()
        self._bounds = [0]
        self._seen: set[bytes] = set()
        self._refs: list[str] = []
        self._schemas: dict[str, int] = {}
        self._dangling: dict[str, str] = {}

    def add(self, compiled: CompiledOperation) -> int:
        """The number of its record."""
        return self._append(compiled)

    def add_schemas(self) -> None:
        """All that the operations refer to, directly or not, stored together since they are read together."""
        subtypes = Subtypes(self._references)
        for ref in self._refs:
            try:
                self._schemas[ref] = self._append(subtypes.linked(ref, self._references.target(ref)))
            except DocumentError as error:
                self._dangling[ref] = str(error)

    def faults(self, compiled_operations: list[CompiledOperation]) -> list[str | None]:
        """For each operation, why its arguments cannot be described, if they can't.

        References were found by their look, in examples too, so only conversion tells which are real.
        """
        if not self._dangling:
            return [None] * len(compiled_operations)
        converter = Converter(self._lookup, "readOnly", self._ref_siblings)

        def refs(*schemas: Any) -> list[str]:
            uses: list[Use] = []
            for schema in schemas:
                converter.convert(schema, uses)
            return [ref for ref, _ in uses]

        users = defaultdict(list)
        for user in self._schemas:
            for ref in refs(self._references.target(user)):
                users[ref].append(user)
        reasons = dict(self._dangling)
        for ref in (broken := list(reasons)):
            for user in users[ref]:
                if user not in reasons:
                    reasons[user] = reasons[ref]
                    broken.append(user)
        needs = (
            refs(
                *(a.schema for a in r.arguments),
                *(p.schema for p in (r.payload, r.payload and r.payload.multipart) if p),
            )
            for r in compiled_operations
        )
        return [next((reasons[ref] for ref in needed if ref in reasons), None) for needed in needs]

    def finish(self, operations: list[int], routes: dict[int, Route]) -> tuple[bytes, Span]:
        """The body, and where its `Contents` are."""
        short = _short_keys(list(self._schemas))
        keys = [short[ref] for ref in self._schemas]
        contents = msgspec.msgpack.encode(
            Contents(self._bounds, operations, self._schemas, keys, self._ref_siblings, routes)
        )
        return b"".join((self._body, contents)), (len(self._body), len(contents))

    def _lookup(self, ref: str) -> tuple[str, Any] | None:
        return (ref, self._references.target(ref)) if ref in self._schemas else None

    def _append(self, value: Any) -> int:
        encoded = _encode(value)
        budget = self._references.budget
        if len(self._body) + len(encoded) > max(budget.max_bytes, MAX_GROWTH * budget.spent):
            raise LimitError(f"its references expand past limits.document_bytes ({budget.max_bytes:,})")
        for quoted in _REF.findall(encoded):
            if quoted not in self._seen:
                self._seen.add(quoted)
                self._refs.append(msgspec.json.decode(quoted))
        self._body += encoded
        self._bounds.append(len(self._body))
        return len(self._bounds) - 2


def _short_keys(refs: list[str]) -> dict[str, str]:
    """Each reference's last word, or as much of its name as tells it from the others."""
    names = {ref: _name(ref) for ref in sorted(refs)}
    uses = Counter(name.rpartition(".")[2] for name in names.values())
    taken: Counter[str] = Counter()
    keys = {}
    for ref, name in names.items():
        last = name.rpartition(".")[2]
        key = (last if uses[last] == 1 and len(last) > 2 else name)[-MAX_KEY:]
        taken[key] += 1
        keys[ref] = key if taken[key] == 1 else f"{key}--{taken[key]}"
    return keys


def _name(ref: str) -> str:
    file, _, pointer = ref.partition("#")
    last = pointer.rpartition("/")[2] or stem(file.rpartition("/")[2])
    return re.sub(r"[^A-Za-z0-9_.-]+|-{2,}", "_", unquote(last)) or "schema"
