"""The kinds of source. Each is a package with `settings.py` and `source.py`, imported only if used."""

from dataclasses import dataclass
from importlib import import_module

from rushlight.gateway.sources.base import Environment, Source
from rushlight.gateway.sources.settings import SourceSettings


@dataclass(frozen=True, slots=True)
class Kind:
    keys: tuple[str, ...]
    """A source's table is of this kind if it has one of these."""
    package: str
    settings_class: str

    @property
    def table(self) -> type[SourceSettings]:
        table: type[SourceSettings] = getattr(import_module(f"{self.package}.settings"), self.settings_class)
        return table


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
