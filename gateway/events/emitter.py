"""Hands each request's event to the sinks."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Protocol

from rushlight.gateway.config.events import AuditSettings
from rushlight.gateway.events.audit import AuditSink
from rushlight.gateway.events.event import RequestEvent


class Sink(Protocol):
    """Something that records requests."""

    def observe(self, event: RequestEvent) -> AbstractContextManager[None]:
        """Entered before the request's work, and left once `event` is complete, also on an exception."""


class EventEmitter:
    """Nests its sinks around a request, the first outermost."""

    def __init__(self, sinks: Sequence[Sink] = ()) -> None:
        self._sinks = sinks
        self.is_active = bool(sinks)
        audits = [sink for sink in sinks if isinstance(sink, AuditSink)]
        self.audits = bool(audits)
        self.keeps_arguments = any(sink.keeps_arguments for sink in audits)

    def observe(self, event: RequestEvent) -> AbstractContextManager[None]:
        # None or one is usual, and an `ExitStack` costs more than its work.
        if not self._sinks:
            return nullcontext()
        return self._sinks[0].observe(event) if len(self._sinks) == 1 else self._nested(event)

    def emit(self, event: RequestEvent) -> None:
        """For a request that is already over."""
        with self.observe(event):
            pass

    @contextmanager
    def _nested(self, event: RequestEvent) -> Iterator[None]:
        with ExitStack() as stack:
            for sink in self._sinks:
                stack.enter_context(sink.observe(event))
            yield


def open_sinks(audit: AuditSettings | None) -> list[Sink]:
    """The audit log comes first, so that its line has the span's trace id. Raises `ConfigError`."""
    sinks: list[Sink] = [AuditSink(audit)] if audit and audit.file != "none" else []
    # Without its SDK, OpenTelemetry's API does nothing, at 30 µs a request.
    if "opentelemetry.sdk" in sys.modules:
        from rushlight.gateway.events.otel import OtelSink

        sinks.append(OtelSink())
    return sinks
