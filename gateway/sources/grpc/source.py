"""Makes the source that a table asks for, if the extra is there."""

from importlib.util import find_spec

from rushlight.gateway.errors import SourceError
from rushlight.gateway.sources.base import Environment, Source
from rushlight.gateway.sources.grpc.settings import GrpcSettings


def sources(name: str, settings: GrpcSettings, environment: Environment) -> list[Source]:
    """Always one, remote or in process. Raises `SourceError` if the `grpc` extra is not installed."""
    if not (find_spec("grpc") and find_spec("grpc_reflection")):
        raise SourceError("gRPC needs an extra: pip install 'rushlight[grpc]'")
    from rushlight.gateway.sources.grpc.local import LocalSource
    from rushlight.gateway.sources.grpc.remote import RemoteSource

    return [(RemoteSource if settings.grpc else LocalSource)(name, settings, environment)]
