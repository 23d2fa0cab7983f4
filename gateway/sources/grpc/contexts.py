"""What a server gives a servicer and its interceptors, for a call that crosses no network."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, NoReturn

from grpc import StatusCode, aio

from rushlight.policies.caller import Caller

logger = logging.getLogger("rushlight")


class Metadatum(NamedTuple):
    """Both a pair and an object with `key` and `value`, since servicers read gRPC's own either way."""

    key: str
    value: str | bytes


class CallDetails(NamedTuple):
    """Stands for `grpc.HandlerCallDetails`. `method` is `/package.Service/Method`."""

    method: str
    invocation_metadata: tuple[Metadatum, ...]


@dataclass(slots=True)
class Rpc:
    """One call's state, which its sync and aio contexts share."""

    details: CallDetails
    caller: Caller
    auth_context: Mapping[str, Sequence[bytes]]
    deadline: float
    """On the clock of `time.monotonic`."""
    code: StatusCode | None = None
    message: str | None = None
    trailers: Any = ()
    aborted: bool = False
    cancelled: bool = False
    ended: bool = False
    _callbacks: list[Callable[[], Any]] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def on_end(self, callback: Callable[[], Any]) -> bool:
        with self._lock:
            if not self.ended:
                self._callbacks.append(callback)
            return not self.ended

    def end(self) -> None:
        with self._lock:
            self.ended = True
        for callback in self._callbacks:
            try:
                callback()
            except Exception:
                logger.exception("A callback of %s failed", self.details.method)


class _Context:
    def __init__(self, rpc: Rpc) -> None:
        self._rpc = rpc
        self.caller = rpc.caller

    def invocation_metadata(self) -> tuple[Metadatum, ...]:
        return self._rpc.details.invocation_metadata

    def peer(self) -> str:
        """Not a loopback address, which a service might trust."""
        return "rushlight:in-process"

    def auth_context(self) -> Mapping[str, Sequence[bytes]]:
        return self._rpc.auth_context

    def peer_identity_key(self) -> str | None:
        keys = ("x509_subject_alternative_name", "x509_common_name")
        return next((key for key in keys if key in self._rpc.auth_context), None)

    def peer_identities(self) -> Sequence[bytes] | None:
        return self._rpc.auth_context.get(self.peer_identity_key() or "")

    def time_remaining(self) -> float:
        return max(self._rpc.deadline - time.monotonic(), 0.0)

    def is_active(self) -> bool:
        return not self._rpc.ended

    def done(self) -> bool:
        return self._rpc.ended

    def cancelled(self) -> bool:
        return self._rpc.cancelled

    def cancel(self) -> None:
        self._rpc.code, self._rpc.aborted, self._rpc.cancelled = StatusCode.CANCELLED, True, True

    def add_callback(self, callback: Callable[[], Any]) -> bool:
        return self._rpc.on_end(callback)

    def add_done_callback(self, callback: Callable[[Any], Any]) -> None:
        self._rpc.on_end(partial(callback, self))

    def code(self) -> StatusCode | None:
        return self._rpc.code

    def set_code(self, code: StatusCode) -> None:
        self._rpc.code = code

    def details(self) -> str | None:
        return self._rpc.message

    def set_details(self, details: str | bytes) -> None:
        self._rpc.message = details.decode(errors="replace") if isinstance(details, bytes) else details

    def trailing_metadata(self) -> Any:
        return self._rpc.trailers

    def set_trailing_metadata(self, trailing_metadata: Any) -> None:
        self._rpc.trailers = trailing_metadata

    def set_compression(self, compression: Any) -> None:
        pass

    def disable_next_message_compression(self) -> None:
        pass

    def _abort(self, code: StatusCode, details: str, trailers: Any = ()) -> NoReturn:
        self.set_code(code)
        self.set_details(details or self._rpc.message or "")
        self._rpc.trailers = trailers or self._rpc.trailers
        self._rpc.aborted = True
        raise aio.AbortError(details)


class SyncContext(_Context):
    """Stands for `grpc.ServicerContext`."""

    def abort(self, code: StatusCode, details: str = "") -> NoReturn:
        self._abort(code, details)

    def abort_with_status(self, status: Any) -> NoReturn:
        self._abort(status.code, status.details, status.trailing_metadata)

    def send_initial_metadata(self, initial_metadata: Any) -> None:
        pass


class AioContext(_Context):
    """Stands for `grpc.aio.ServicerContext`."""

    async def abort(self, code: StatusCode, details: str = "", trailing_metadata: Any = ()) -> NoReturn:
        self._abort(code, details, trailing_metadata)

    async def abort_with_status(self, status: Any) -> NoReturn:
        self._abort(status.code, status.details, status.trailing_metadata)

    async def send_initial_metadata(self, initial_metadata: Any) -> None:
        pass
