"""The `args` and `returns` of a best hit."""

import logging
from collections.abc import Hashable
from weakref import WeakKeyDictionary

from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.catalogue.schemas.args_line import args_line
from rushlight.catalogue.schemas.brief import shape
from rushlight.gateway.calls import FILE_HINT
from rushlight.gateway.sources.base import Skims
from rushlight.gateway.tools.snapshot import ServedSource, Snapshot

logger = logging.getLogger("rushlight")

_MAX_REMEMBERED = 5_000  # For each source: about 3 MB.

# By source, not by snapshot, so that a reload costs only the lines of the sources that it changes.
_remembered: WeakKeyDictionary[ServedSource, dict[Hashable, JsonObject]] = WeakKeyDictionary()


def usage(snapshot: Snapshot, operation: Operation, args_bytes: int, returns_bytes: int) -> JsonObject:
    """The same for every caller. Without `returns` if the source does not say, and empty if it fails."""
    known = _remembered.setdefault(snapshot.served[operation.source], {})
    fixed = tuple(fix.path for table in snapshot.overrides_of(operation) for fix in table.fixes())
    key = operation.name, args_bytes, returns_bytes, fixed
    if (lines := known.get(key)) is None:
        if len(known) >= _MAX_REMEMBERED:
            del known[next(iter(known))]
        lines = known[key] = _write(snapshot, operation, bool(fixed), args_bytes, returns_bytes)
    return lines


def _write(
    snapshot: Snapshot, operation: Operation, has_fixed: bool, args_bytes: int, returns_bytes: int
) -> JsonObject:
    lines: JsonObject = {}
    try:
        define = snapshot.served[operation.source].loaded.define
        if isinstance(define, Skims):
            arguments, returned = define.skim(operation)
            if has_fixed:
                arguments = snapshot.prepare(operation).definition.input_schema
        else:
            definition = snapshot.prepare(operation).definition
            arguments = definition.input_schema
            returned = definition.returns() if definition.returns else None
        lines["args"] = args_line(arguments, args_bytes, FILE_HINT)
        if returned and (returns := shape(returned, returns_bytes)):
            lines["returns"] = returns
    except Exception:
        logger.exception("Cannot describe %s, so search only names it", operation.name)
    return lines
