"""The tables `[audit]` and `[telemetry]`."""

from typing import Literal

from pydantic import Field

from rushlight.gateway.config.credentials import CredentialTable
from rushlight.gateway.config.table import LocalPath, Table, WebUrl


class AuditSettings(Table):
    """`[audit]`. Without this table, a log is kept, on stderr, only if HTTP callers must authenticate."""

    file: Literal["stderr", "none"] | LocalPath = Field(default="stderr", union_mode="left_to_right")
    arguments: bool = False


class TelemetrySettings(CredentialTable):
    """`[telemetry]`. Each worker serves its metrics on `prometheus_port` plus its own index."""

    may_hold_credentials = ("otlp_endpoint",)

    prometheus_port: int | None = Field(default=None, ge=1, le=65535)
    prometheus_host: str = "127.0.0.1"
    otlp_endpoint: WebUrl | None = None
