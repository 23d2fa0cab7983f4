"""What carries messages to an upstream and back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from rushlight.catalogue.operation import JsonObject


class ConnectionLost(Exception):
    """No answer will come. `sent` is whether the upstream may have acted on the request."""

    def __init__(self, reason: str, *, sent: bool = True, advice: str | None = None) -> None:
        super().__init__(reason)
        self.sent = sent
        self.advice = advice
        """What a caller may be told. The reason is for the operator."""


class SessionExpired(ConnectionLost):
    """The request was turned away unread, so even a write can be sent again on a new connection."""

    def __init__(self) -> None:
        super().__init__("it no longer knows the session", sent=False)


def session_is_lost(status: int, message: str) -> bool:
    """For a request that named a session. The specification says 404, and many servers say 400."""
    return status == 404 or (status == 400 and "session" in message.lower())


class UpstreamError(Exception):
    """The upstream answered with an error."""

    def __init__(self, message: str, code: Any = None, status: int | None = None) -> None:
        super().__init__(message)
        self.code, self.status = code, status


class UpstreamTransport(ABC):
    """Its `Connection` sets `receive` and `fail` before `run`. `send` only queues, and never waits."""

    receive: Callable[[JsonObject, Any], None]
    """Takes a message, and the id of the request that caused it: None if that is not known."""
    fail: Callable[[Any, Exception], None]
    """Ends the request with this id."""

    @abstractmethod
    async def run(self, ready: Callable[[], None]) -> str:
        """Carry messages until cancelled or lost, and say why it was lost. Raises `ConnectionLost`."""

    @abstractmethod
    def send(self, message: JsonObject, headers: Mapping[str, str]) -> None: ...

    def routing_headers(self, method: str, params: JsonObject, schema: JsonObject) -> dict[str, str]:
        """The parts of a modern request that are repeated outside it."""
        return {}

    def stderr_tail(self) -> str:
        """What the upstream said outside the protocol, to follow a reason."""
        return ""
