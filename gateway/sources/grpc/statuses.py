"""A gRPC status as an error that says what to do next."""

from grpc import StatusCode

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import Annotations
from rushlight.catalogue.text import clip

_MESSAGE_BYTES = 2_000
# No status promises that a write was not carried out: even RESOURCE_EXHAUSTED can be about the response.
_PASSING = {
    StatusCode.UNAVAILABLE,
    StatusCode.DEADLINE_EXCEEDED,
    StatusCode.RESOURCE_EXHAUSTED,
    StatusCode.ABORTED,
}
_UNCERTAIN = _PASSING | {StatusCode.UNKNOWN, StatusCode.INTERNAL, StatusCode.CANCELLED, StatusCode.DATA_LOSS}


class Failure(Exception):
    """A call ended with a status other than OK."""

    def __init__(self, code: StatusCode, details: str | None) -> None:
        super().__init__(f"{code.name}: {details}" if details else code.name)
        self.code = code


def tool_error(code: StatusCode, message: str, annotations: Annotations) -> ToolError:
    repeatable = annotations.read_only or annotations.idempotent
    message = clip(message, _MESSAGE_BYTES)
    if code in _UNCERTAIN and not repeatable:
        message += "\nThe change may still have been made: check before repeating it."
    return ToolError("upstream_error", message, retryable=repeatable and code in _PASSING, status=code.name)


def too_large(max_bytes: int) -> ToolError:
    return ToolError(
        "too_large", f"The call ran, but its response is over {max_bytes:,} bytes. Ask for less."
    )
