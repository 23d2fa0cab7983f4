"""Methods as operations: all that is the same for a remote service and one in this process."""

import asyncio
from abc import abstractmethod
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from grpc import StatusCode

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import READ_ONLY, Annotations, Entry, Operation
from rushlight.catalogue.schemas import brief
from rushlight.catalogue.schemas.search_text import parameter_text
from rushlight.catalogue.source_index import build_source_index
from rushlight.catalogue.text import plain, summary_of, to_json
from rushlight.gateway.calls import Call, Result
from rushlight.gateway.sources.base import Definition, LoadedSource, Skipped, Source
from rushlight.gateway.sources.caller_headers import with_caller
from rushlight.gateway.sources.grpc import protojson
from rushlight.gateway.sources.grpc.descriptors import Comments
from rushlight.gateway.sources.grpc.schemas import message_schema, request_schema
from rushlight.gateway.sources.grpc.settings import GrpcSettings
from rushlight.gateway.sources.grpc.statuses import Failure, TooLarge, too_large, tool_error
from rushlight.gateway.system.masking import mask

_ANNOTATIONS = {
    MethodOptions.NO_SIDE_EFFECTS: READ_ONLY,
    MethodOptions.IDEMPOTENT: Annotations(idempotent=True),
}
_INLINE_BYTES = 20_000  # Protojson is pure Python: a larger response would hold up the event loop.
_CLOCK_SLACK_SECONDS = 0.1


def origin_of(method: Any) -> str:
    """`package.Service/Method`: the path that is called, without its leading slash."""
    return f"{method.containing_service.full_name}/{method.name}"


def streams(method: Any) -> bool:
    """In either direction. Such a method is never served."""
    return bool(method.client_streaming or method.server_streaming)


def is_metadata(value: str) -> bool:
    """Whether gRPC can carry it as a text value, which must be printable ASCII."""
    return value.isascii() and value.isprintable()


class GrpcSource(Source):
    """Converts between JSON and protobuf. A subclass loads, and carries the bytes."""

    settings: GrpcSettings

    @abstractmethod
    async def invoke(self, origin: str, request: bytes, metadata: dict[str, str], call: Call) -> bytes:
        """Raises `Failure`, `TooLarge` or `ToolError`."""

    def loaded(
        self, methods: Sequence[MethodDescriptor], comments: Comments, skipped: Sequence[Skipped] = ()
    ) -> LoadedSource:
        unary = [method for method in methods if not streams(method)]
        streaming = [Skipped(origin_of(m), "streaming methods are not served") for m in methods if streams(m)]
        entries = [_entry(method, comments) for method in unary]
        index = build_source_index(self.name, entries, self.settings.curation(self.name))
        return LoadedSource(
            index,
            lambda found: self._define(found, unary[found.position], comments),
            [*skipped, *streaming],
        )

    def own_metadata(self) -> dict[str, str]:
        """Raises `ToolError`. It is checked on each use, as a value may follow a file."""
        metadata = {key: value.reveal() for key, value in self.settings.metadata.items()}
        for key, value in metadata.items():
            if not is_metadata(value):
                raise ToolError(
                    "unavailable", f"The setting metadata.{key} should be one line of ASCII text."
                )
        return metadata

    def _define(self, operation: Operation, method: Any, comments: Comments) -> Definition:
        schema = request_schema(method.input_type, comments)

        async def handler(call: Call) -> Result:
            try:
                request = protojson.encode(method.input_type, call.arguments)
            except ToolError as error:
                error.extra["signature"] = brief.signature(operation.name, schema)
                raise
            response = await self._exchange(operation, request, call)
            if len(response) <= _INLINE_BYTES:
                return Result.of_text(to_json(protojson.decode(method.output_type, response)))
            return Result.of_text(
                await asyncio.to_thread(protojson.decode_large, method.output_type, response)
            )

        returns = cache(partial(message_schema, method.output_type, comments))
        return Definition(
            comments.get(method.full_name, ""),
            schema,
            handler,
            returns,
            partial(protojson.as_sent, method.input_type),
        )

    async def _exchange(self, operation: Operation, request: bytes, call: Call) -> bytes:
        trace = {key.lower(): value for key, value in call.trace.items() if is_metadata(value)}
        metadata = with_caller(trace | self.own_metadata(), self.settings.caller_headers, call.caller)
        try:
            return await self.invoke(operation.origin, request, metadata, call)
        except Failure as failure:
            left = call.deadline - asyncio.get_running_loop().time()
            if failure.code is StatusCode.DEADLINE_EXCEEDED and left < _CLOCK_SLACK_SECONDS:
                # The deadline is the call path's own, so let that report it, whichever timer fired first.
                await asyncio.sleep(2 * _CLOCK_SLACK_SECONDS)
            raise tool_error(failure.code, mask(str(failure)), operation.read_only) from None
        except TooLarge:
            raise too_large(self.environment.limits.result_bytes, operation.read_only) from None


def _entry(method: Any, comments: Comments) -> Entry:
    service, options = method.containing_service, method.GetOptions()
    comment = comments.get(method.full_name, "")
    declaration = f"{method.name}({method.input_type.name}): {method.output_type.name}"
    words, notes = parameter_text(request_schema(method.input_type, comments, shallow=True))
    return Entry(
        own_name=f"{service.name}_{method.name}",
        origin=origin_of(method),
        summary=summary_of(comment) or declaration,
        description=plain(comment),
        annotations=_ANNOTATIONS.get(options.idempotency_level, Annotations()),
        tags=(service.name,),
        deprecated=options.deprecated or service.GetOptions().deprecated,
        parameter_words=words,
        parameter_notes=notes,
    )
