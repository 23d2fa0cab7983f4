"""Asks a server for its services and the files that declare them."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from grpc import StatusCode, aio
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse

from rushlight.gateway.errors import SourceError
from rushlight.gateway.sources.grpc.descriptors import WELL_KNOWN, Files, services_in

# The two versions differ only in name, so one set of messages serves both.
_SERVICES = ("grpc.reflection.v1.ServerReflection", "grpc.reflection.v1alpha.ServerReflection")


async def reflect(
    channel: aio.Channel, metadata: Mapping[str, str], max_bytes: int
) -> tuple[list[str], Files]:
    """The services' full names, and their files. Raises `SourceError`, `AioRpcError` or `DecodeError`."""
    for service in _SERVICES:
        try:
            return await _Inquiry(channel, service, metadata, max_bytes).everything()
        except aio.AioRpcError as error:
            if error.code() is not StatusCode.UNIMPLEMENTED:
                raise
    raise SourceError("it offers no reflection: turn that on, or name a descriptor set in descriptors")


class _Inquiry:
    def __init__(
        self, channel: aio.Channel, service: str, metadata: Mapping[str, str], max_bytes: int
    ) -> None:
        self._method: Any = channel.unary_stream(f"/{service}/ServerReflectionInfo")
        self._metadata = tuple(metadata.items())
        self._bytes_left = max_bytes
        self._files: dict[str, FileDescriptorProto] = {}

    async def everything(self) -> tuple[list[str], Files]:
        listed = await self._ask(list_services="*")
        if listed.HasField("error_response"):
            raise SourceError(f"it does not list its services: {listed.error_response.error_message}")
        services = sorted({each.name for each in listed.list_services_response.service} - set(_SERVICES))
        for service in services:
            if service not in services_in(self._files):
                await self._ask(file_containing_symbol=service)
        asked = set(WELL_KNOWN)
        while wanted := {n for f in self._files.values() for n in f.dependency} - self._files.keys() - asked:
            asked |= wanted
            for name in sorted(wanted):
                await self._ask(file_by_filename=name)
        return services, self._files

    async def _ask(self, **question: Any) -> Any:
        """One stream for each question: on a shared one, a refusal can race with the next write."""
        stream = self._method(
            ServerReflectionRequest(**question).SerializeToString(), metadata=self._metadata
        )
        try:
            data = await stream.read() or b""
        finally:
            stream.cancel()
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            raise SourceError("its descriptors are over limits.document_bytes")
        answer = ServerReflectionResponse.FromString(data)
        files = map(FileDescriptorProto.FromString, answer.file_descriptor_response.file_descriptor_proto)
        self._files |= {file.name: file for file in files}
        return answer
