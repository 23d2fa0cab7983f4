"""One JSON line for each decision."""

import json
import logging
import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from rushlight.catalogue.text import clip
from rushlight.gateway.config.events import AuditSettings
from rushlight.gateway.errors import ConfigError
from rushlight.gateway.events.event import RequestEvent
from rushlight.gateway.system.secrets import mask, masked

logger = logging.getLogger("rushlight")

_MAX_NAME = 200
# All that is not printable ASCII is escaped, so no reader can take anyone's text for the end of a line.
_encode = json.JSONEncoder(separators=(",", ":"), default=repr).encode


class AuditSink:
    """Appends to the audit file, or to stderr. Raises `ConfigError` if the file cannot be opened."""

    def __init__(self, settings: AuditSettings) -> None:
        self.keeps_arguments = settings.arguments
        self._descriptor, self._failing = 2, False
        if isinstance(settings.file, Path):
            try:
                self._descriptor = os.open(settings.file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            except OSError as error:
                raise ConfigError(f"audit.file: cannot write {settings.file}: {error.strerror}") from None
            # Calls in flight still write to the log that a reload has replaced.
            weakref.finalize(self, os.close, self._descriptor)

    @contextmanager
    def observe(self, event: RequestEvent) -> Iterator[None]:
        try:
            yield
        finally:
            self._write(event)

    def _write(self, event: RequestEvent) -> None:
        caller, operation = event.caller, event.operation
        fields = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "id": event.id,
            "issuer": caller and caller.issuer,
            "subject": caller and caller.subject,
            "action": event.action,
            "operation": operation.name if operation else event.name and mask(clip(event.name, _MAX_NAME)),
            "outcome": event.outcome,
            "rule": event.rule,
            "approved": event.approved or None,
            "ms": round(event.seconds * 1000, 2),
            "bytes": event.size,
            "trace_id": event.trace.get("traceparent", "")[3:35] or None,
            "arguments": masked(event.arguments) if self.keeps_arguments else None,
        }
        line = (_encode({key: value for key, value in fields.items() if value is not None}) + "\n").encode()
        try:
            while line:  # One write, as a rule, so that workers' lines do not mix.
                line = line[os.write(self._descriptor, line) :]
            self._failing = False
        except OSError as error:
            if not self._failing:
                logger.error("Cannot write the audit log: %s", error.strerror)
            self._failing = True
