"""The one place where a request is observed."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rushlight.gateway.config.observing import AuditSettings
from rushlight.gateway.observing.account import Account
from rushlight.gateway.observing.audit import AuditLog

if TYPE_CHECKING:
    from rushlight.gateway.observing.instruments import Instruments


class Observer:
    """Raises `ConfigError`."""

    def __init__(self, audit: AuditSettings | None) -> None:
        self.audit = AuditLog(audit) if audit and audit.file != "none" else None
        self._instruments: Instruments | None = None
        # Without its SDK, OpenTelemetry's API does nothing, at 30 µs a request.
        if "opentelemetry.sdk" in sys.modules:
            from rushlight.gateway.observing import instruments

            self._instruments = instruments.Instruments()
        self.is_active = bool(self.audit or self._instruments)

    @contextmanager
    def observing(self, account: Account, trace: Mapping[str, str]) -> Iterator[Mapping[str, str]]:
        """Gives the trace context to pass upstream."""
        try:
            if self._instruments is None:
                yield trace
            else:
                with self._instruments.observing(account, trace) as trace:
                    yield trace
        finally:
            if self.audit:
                account.trace_id = trace.get("traceparent", "")[3:35] or None
                self.audit.write(account)
