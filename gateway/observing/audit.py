"""One JSON line for each decision."""

import json
import logging
import os
import weakref
from datetime import UTC, datetime
from pathlib import Path

from rushlight.catalogue.text import clip
from rushlight.gateway.config.observing import AuditSettings
from rushlight.gateway.config.table import ConfigError
from rushlight.gateway.observing.account import Account
from rushlight.gateway.secrets import mask, masked

logger = logging.getLogger("rushlight")

_MAX_NAME = 200
# All that is not printable ASCII is escaped, so no reader can take anyone's text for the end of a line.
_encode = json.JSONEncoder(separators=(",", ":"), default=repr).encode


class AuditLog:
    """Raises `ConfigError`."""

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

    def write(self, account: Account) -> None:
        caller, operation = account.caller, account.operation
        fields = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "id": account.id,
            "issuer": caller and caller.issuer,
            "subject": caller and caller.subject,
            "action": account.action,
            "operation": operation.name
            if operation
            else account.name and mask(clip(account.name, _MAX_NAME)),
            "outcome": account.outcome,
            "rule": account.rule,
            "approved": account.approved or None,
            "ms": round(account.seconds * 1000, 2),
            "bytes": account.size,
            "trace_id": account.trace_id,
            "arguments": masked(account.arguments) if self.keeps_arguments else None,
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
