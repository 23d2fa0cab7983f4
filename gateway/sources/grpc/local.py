"""A `GrpcBinding` as a source. A call goes through the interceptors as it would on a server."""

import asyncio
import inspect
import time
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from grpc import StatusCode

from rushlight.gateway.calls import Call
from rushlight.gateway.errors import SourceError
from rushlight.gateway.sources.base import Environment, LoadedSource
from rushlight.gateway.sources.grpc.binding import GrpcBinding
from rushlight.gateway.sources.grpc.contexts import AioContext, CallDetails, Metadatum, Rpc, SyncContext
from rushlight.gateway.sources.grpc.descriptors import comments_in, read_set
from rushlight.gateway.sources.grpc.methods import GrpcSource
from rushlight.gateway.sources.grpc.settings import GrpcSettings
from rushlight.gateway.sources.grpc.statuses import Failure, TooLarge
from rushlight.gateway.sources.threads import Threads, ordinary

_NO_COMMENT = "Missing associated documentation comment in .proto file."


class LocalSource(GrpcSource):
    """Opens no socket. Sync servicers run on threads, and async ones on the gateway's event loop."""

    _binding: GrpcBinding

    def __init__(self, name: str, settings: GrpcSettings, environment: Environment) -> None:
        super().__init__(name, settings, environment)
        self._threads = Threads()

    def files(self) -> Collection[Path]:
        return [self.settings.descriptors] if self.settings.descriptors else []

    async def load(self) -> LoadedSource:
        binding = self.settings.grpc_binding and await self.settings.grpc_binding.resolved()
        if not isinstance(binding, GrpcBinding):
            raise SourceError(f"grpc_binding should name a GrpcBinding, not a {type(binding).__name__}")
        self._binding = binding
        return await asyncio.to_thread(self._loaded)

    async def close(self) -> None:
        self._threads.close()

    def _loaded(self) -> LoadedSource:
        bound = list(self._binding.bound.values())
        # Generated descriptors hold no comments, but generated servicers have them as docstrings.
        comments = {
            b.method.full_name: (inspect.getdoc(b.function) or "").replace(_NO_COMMENT, "") for b in bound
        }
        if path := self.settings.descriptors:
            comments |= comments_in(read_set(path, self.environment.limits.document_bytes))
        return self.loaded([each.method for each in bound], comments)

    async def invoke(self, origin: str, request: bytes, metadata: dict[str, str], call: Call) -> bytes:
        # A task has its own context variables, so one caller's identity never outlasts the call.
        response = await asyncio.create_task(self._serve(origin, request, metadata, call))
        if len(response) > self.environment.limits.result_bytes:
            raise TooLarge
        return response

    async def _serve(self, origin: str, request: bytes, metadata: dict[str, str], call: Call) -> bytes:
        binding, caller = self._binding, call.caller
        given = metadata | {key.lower(): value for key, value in binding.metadata(caller).items()}
        details = CallDetails(f"/{origin}", tuple(Metadatum(*pair) for pair in given.items()))
        deadline = time.monotonic() + call.deadline - asyncio.get_running_loop().time()
        rpc = Rpc(details, caller, binding.auth_context(caller), deadline)
        try:
            if binding.is_sync:
                response: bytes = await self._threads.run(partial(self._run_sync, rpc, request))
            else:
                response = await self._run_aio(rpc, request)
        except asyncio.CancelledError as error:
            rpc.cancelled = True
            if (task := asyncio.current_task()) and not task.cancelling():
                raise ordinary(error) from error  # The servicer's own; the caller still waits for a reply.
            raise
        except (Exception, SystemExit) as error:
            if not _has_failed(rpc):
                raise ordinary(error)  # noqa: B904 - it is this error, or has it as its cause
        finally:
            rpc.end()
        if _has_failed(rpc):
            raise Failure(StatusCode.UNKNOWN if rpc.code in (None, StatusCode.OK) else rpc.code, rpc.message)
        return response

    def _handler(self, details: CallDetails) -> Any:
        bound = self._binding.bound.get(details.method.removeprefix("/"))
        return bound and bound.handler

    def _intercepted(self, last: Any, details: CallDetails) -> Any:
        for interceptor in reversed(self._binding.interceptors):
            last = partial(interceptor.intercept_service, last)
        return last(details)

    def _run_sync(self, rpc: Rpc, request: bytes) -> bytes:
        return _run_blocking(_unary(self._intercepted(self._handler, rpc.details)), rpc, request)

    async def _run_aio(self, rpc: Rpc, request: bytes) -> bytes:
        async def last(details: CallDetails) -> Any:
            return self._handler(details)

        handler = _unary(await self._intercepted(last, rpc.details))
        if inspect.iscoroutinefunction(handler.unary_unary):
            return _written(handler, rpc, await handler.unary_unary(_read(handler, request), AioContext(rpc)))
        response: bytes = await self._threads.run(partial(_run_blocking, handler, rpc, request))
        return response


def _unary(handler: Any) -> Any:
    if handler is None or handler.unary_unary is None:
        raise Failure(StatusCode.UNIMPLEMENTED, "An interceptor gave no unary handler for this method.")
    return handler


def _run_blocking(handler: Any, rpc: Rpc, request: bytes) -> bytes:
    return _written(handler, rpc, handler.unary_unary(_read(handler, request), SyncContext(rpc)))


def _has_failed(rpc: Rpc) -> bool:
    """An abort stands even if something caught its exception."""
    return rpc.aborted or rpc.code not in (None, StatusCode.OK)


def _read(handler: Any, request: bytes) -> Any:
    return handler.request_deserializer(request) if handler.request_deserializer else request


def _written(handler: Any, rpc: Rpc, response: Any) -> bytes:
    return b"" if _has_failed(rpc) else (handler.response_serializer or bytes)(response)
