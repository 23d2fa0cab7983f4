"""Spans and metrics, through OpenTelemetry's API."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import metrics, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from rushlight.gateway.observing.account import Account

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
_BYTES = (250, 1_000, 4_000, 8_000, 20_000)
_UNFAILED = ("ok", "asked")
_W3C = TraceContextTextMapPropagator()  # Not baggage: that is a caller's own text.


class Instruments:
    def __init__(self) -> None:
        self._tracer, meter = trace.get_tracer("rushlight"), metrics.get_meter("rushlight")
        self._duration = meter.create_histogram(
            "rushlight.request.duration", "s", "Time to answer", explicit_bucket_boundaries_advisory=_SECONDS
        )
        self._size = meter.create_histogram(
            "rushlight.reply.size", "By", "Text in a reply", explicit_bucket_boundaries_advisory=_BYTES
        )

    @contextmanager
    def observing(self, account: Account, parent: Mapping[str, str]) -> Iterator[Mapping[str, str]]:
        """Gives the trace context to pass upstream."""
        # Inside a service that is itself instrumented, its span is the nearer parent.
        context = None if trace.get_current_span().is_recording() else _W3C.extract(parent)
        with self._tracer.start_as_current_span(
            account.action,
            context,
            trace.SpanKind.SERVER,
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            onward: dict[str, str] = {}
            _W3C.inject(onward)
            try:
                yield onward or parent
            finally:
                self._finish(span, account)

    def _finish(self, span: trace.Span, account: Account) -> None:
        operation = account.operation
        # Names and callers are unbounded, so they are on spans only.
        labels = {
            "action": account.action,
            "outcome": account.outcome,
            "source": operation.source if operation else "",
        }
        self._duration.record(account.seconds, labels)
        self._size.record(account.size, labels)
        if span.is_recording():
            span.set_attributes({f"rushlight.{key}": value for key, value in labels.items()})
            span.set_attribute("rushlight.audit_id", account.id)
            if operation:
                span.update_name(f"{account.action} {operation.name}")
                span.set_attribute("gen_ai.tool.name", operation.name)
            if account.outcome not in _UNFAILED:
                span.set_status(trace.StatusCode.ERROR, account.outcome)
