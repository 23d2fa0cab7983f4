"""A gRPC server as a source."""

import asyncio
import logging
import re
from collections.abc import Collection
from pathlib import Path

import grpc
from google.protobuf.message import DecodeError
from grpc import StatusCode, aio

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.calls import Call
from rushlight.gateway.errors import SourceError
from rushlight.gateway.sources.base import Environment, LoadedSource
from rushlight.gateway.sources.grpc import descriptors
from rushlight.gateway.sources.grpc.descriptors import Files
from rushlight.gateway.sources.grpc.methods import GrpcSource
from rushlight.gateway.sources.grpc.reflection import reflect
from rushlight.gateway.sources.grpc.settings import GrpcSettings
from rushlight.gateway.sources.grpc.statuses import Failure, TooLarge
from rushlight.gateway.system.masking import mask

logger = logging.getLogger("rushlight")

_RECONNECT_MS = 2_000  # By default a server that is back can go unnoticed for two minutes.
_MAX_MESSAGE_BYTES = 2**31 - 1
_TLS_FAULT = re.compile(
    r"CERTIFICATE_VERIFY_FAILED|WRONG_VERSION_NUMBER|Hostname Verification|not in peer cert"
)


class RemoteSource(GrpcSource):
    """Learns its methods by reflection, or from `descriptors`, with which loading needs no server."""

    def __init__(self, name: str, settings: GrpcSettings, environment: Environment) -> None:
        super().__init__(name, settings, environment)
        self._tls_files = (settings.ca_file, settings.client_key, settings.client_certificate)
        self._pems: list[bytes | None] = []
        self._channels: list[aio.Channel] = []
        """The last is in use. Those from before a certificate changed may still carry calls."""
        self._last: tuple[tuple[list[str], Files], LoadedSource] | None = None

    @property
    def remote(self) -> bool:
        return self.settings.descriptors is None

    @property
    def refresh_seconds(self) -> float | None:
        return self.settings.refresh_seconds if self.remote else None

    def files(self) -> Collection[Path]:
        return [path for path in (self.settings.descriptors, *self._tls_files) if path]

    async def load(self) -> LoadedSource:
        max_bytes = self.environment.limits.document_bytes
        pems = [descriptors.read_file(path, max_bytes) if path else None for path in self._tls_files]
        if pems != self._pems:
            self._channels.append(self._channel(pems))
            self._pems = pems
        if path := self.settings.descriptors:
            files = await asyncio.to_thread(descriptors.read_set, path, max_bytes)
            found = descriptors.services_in(files), files
        else:
            found = await self._reflect()
        if not self._last or self._last[0] != found:
            self._last = found, await asyncio.to_thread(self._loaded, *found)
        return self._last[1]

    async def close(self) -> None:
        while self._channels:
            await self._channels.pop().close(None)

    async def invoke(self, origin: str, request: bytes, metadata: dict[str, str], call: Call) -> bytes:
        if self._channels[-1].get_state() is not grpc.ChannelConnectivity.READY:
            await self._connect(metadata, call)
        try:
            return await self._send(origin, request, metadata, call)
        except aio.AioRpcError as error:
            details = error.details() or ""
            if error.code() is StatusCode.RESOURCE_EXHAUSTED and "CLIENT: Received message larger" in details:
                raise TooLarge from None
            raise Failure(error.code(), details) from None

    async def _connect(self, metadata: dict[str, str], call: Call) -> None:
        """UNAVAILABLE does not say whether a request went out, so a harmless one goes first."""
        try:
            await self._send("grpc.health.v1.Health/Check", b"", metadata, call)
        except aio.AioRpcError as error:
            is_connected = self._channels[-1].get_state() is grpc.ChannelConnectivity.READY
            if error.code() is StatusCode.UNAVAILABLE and not is_connected:
                logger.warning("Source %s: %s", self.name, self._reason(error))
                if _TLS_FAULT.search(error.details() or ""):
                    message = (
                        f"{self.name} is unavailable: the TLS handshake failed. "
                        "Nothing was sent. The gateway's operator has to fix this."
                    )
                    raise ToolError("unavailable", message) from None
                message = f"{self.name} is unreachable, and nothing was sent. Try again shortly."
                raise ToolError("unavailable", message, retryable=True) from None

    async def _send(self, origin: str, request: bytes, metadata: dict[str, str], call: Call) -> bytes:
        seconds = call.deadline - asyncio.get_running_loop().time()
        method: aio.UnaryUnaryMultiCallable[bytes, bytes] = self._channels[-1].unary_unary(f"/{origin}")
        return await method(request, timeout=seconds, metadata=tuple(metadata.items()))

    def _channel(self, pems: list[bytes | None]) -> aio.Channel:
        settings = self.settings
        options: list[tuple[str, int | str]] = [
            (
                "grpc.max_receive_message_length",
                min(self.environment.limits.result_bytes, _MAX_MESSAGE_BYTES),
            ),
            ("grpc.max_reconnect_backoff_ms", _RECONNECT_MS),
            ("grpc.use_local_subchannel_pool", 1),
        ]
        if not settings.tls:
            return aio.insecure_channel(str(settings.grpc), options)
        for path, pem in zip(self._tls_files, pems, strict=True):
            if pem is not None and b"-----BEGIN " not in pem:
                raise SourceError(f"{path} is not a PEM file")
        if settings.server_name:
            options.append(("grpc.ssl_target_name_override", settings.server_name))
        return aio.secure_channel(str(settings.grpc), grpc.ssl_channel_credentials(*pems), options)

    async def _reflect(self) -> tuple[list[str], Files]:
        seconds, max_bytes = self.settings.reflection_seconds, self.environment.limits.document_bytes
        try:
            async with asyncio.timeout(seconds):
                return await reflect(self._channels[-1], self.own_metadata(), max_bytes)
        except TimeoutError:
            reason = f"it did not describe itself within {seconds:g} s (reflection_seconds)"
        except aio.AioRpcError as error:
            reason = self._reason(error)
        except DecodeError:
            reason = "its answer to reflection is not valid protobuf"
        except (SourceError, ToolError) as error:
            reason = mask(str(error))
        raise SourceError(reason)

    def _reason(self, error: aio.AioRpcError) -> str:
        reason = f"{self.settings.grpc}: {Failure(error.code(), error.details())}"
        if "WRONG_VERSION_NUMBER" in reason:
            reason += " (a server without TLS needs tls = false)"
        return mask(reason)

    def _loaded(self, services: list[str], files: Files) -> LoadedSource:
        methods, skipped = descriptors.methods_of(services, files)
        if skipped and not methods:
            raise SourceError(f"{skipped[0].origin}: {skipped[0].reason}")
        return self.loaded(methods, descriptors.comments_in(files), skipped)
