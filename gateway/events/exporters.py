"""Sets up OpenTelemetry for a process that Rushlight owns. In a user's own program, that is theirs to do."""

import os

from rushlight.gateway.config.events import TelemetrySettings
from rushlight.gateway.errors import ConfigError


def export(settings: TelemetrySettings) -> None:
    """Raises `ConfigError`."""
    try:
        if settings.prometheus_port:
            _serve_metrics(settings.prometheus_host, settings.prometheus_port)
        if settings.otlp_endpoint:
            _send_spans(settings.otlp_endpoint)
    except ImportError:
        raise ConfigError("[telemetry] needs the extra: install rushlight[telemetry]") from None


def _serve_metrics(host: str, first_port: int) -> None:
    from opentelemetry import metrics
    from opentelemetry.exporter.prometheus import PrometheusMetricReader
    from opentelemetry.sdk.metrics import MeterProvider
    from prometheus_client import start_http_server

    port = first_port + int(os.environ.get("RUSHLIGHT_WORKER", 0))
    try:
        start_http_server(port, host)
    except OSError as error:
        raise ConfigError(f"telemetry: cannot listen on {host}:{port}: {error.strerror}") from None
    metrics.set_meter_provider(MeterProvider([PrometheusMetricReader()]))


def _send_spans(endpoint: str) -> None:
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    name = os.environ.get("OTEL_SERVICE_NAME", "rushlight")
    provider = TracerProvider(resource=Resource.create({"service.name": name}))
    url = endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url, timeout=3)))
    trace.set_tracer_provider(provider)
