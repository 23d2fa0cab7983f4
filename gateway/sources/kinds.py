"""The kinds of source. Each is a package with `settings.py` and `source.py`, imported only if used."""

from importlib import import_module

from rushlight.gateway.config.source_table import Kind, SourceSettings
from rushlight.gateway.sources.base import Environment, Source

KINDS = (
    Kind(("openapi", "asgi"), "rushlight.gateway.sources.openapi", "OpenApiSettings"),
    Kind(("mcp",), "rushlight.gateway.sources.mcp", "McpSettings"),
    Kind(("python",), "rushlight.gateway.sources.python", "PythonSettings"),
    Kind(("cli",), "rushlight.gateway.sources.cli", "CliSettings"),
    Kind(("grpc", "grpc_binding"), "rushlight.gateway.sources.grpc", "GrpcSettings"),
)


def make_sources(name: str, settings: SourceSettings, environment: Environment) -> list[Source]:
    """Usually one; a folder of documents gives one for each. Raises `SourceError`."""
    kind = next(kind for kind in KINDS if type(settings).__name__ == kind.settings_class)
    sources: list[Source] = import_module(f"{kind.package}.source").sources(name, settings, environment)
    return sources
