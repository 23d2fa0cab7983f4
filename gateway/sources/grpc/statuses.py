"""A gRPC status as an error that says what to do next."""

from grpc import StatusCode

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import Annotations
from rushlight.catalogue.text import clip
from rushlight.gateway.sources.retry import Fate, grpc_fate, retryable

_MESSAGE_BYTES = 2_000
_UNCERTAIN = {StatusCode.UNKNOWN, StatusCode.INTERNAL, StatusCode.CANCELLED, StatusCode.DATA_LOSS}


class Failure(Exception):
    """A call ended with a status other than OK."""

    def __init__(self, code: StatusCode, details: str | None) -> None:
        super().__init__(f"{code.name}: {details}" if details else code.name)
        self.code = code


def tool_error(code: StatusCode, message: str, annotations: Annotations) -> ToolError:
    """An idempotent write may be retried as a read is. Any other is told if it may have taken effect."""
    fate, safe = grpc_fate(code.name), annotations.read_only or annotations.idempotent
    message = clip(message, _MESSAGE_BYTES)
    if not safe and (fate is Fate.MAY_HAVE_RUN or code in _UNCERTAIN):
        message += "\nThe change may still have been made: check before repeating it."
    return ToolError("upstream_error", message, retryable=retryable(fate, safe=safe), status=code.name)


def too_large(max_bytes: int) -> ToolError:
    """For a response, not a request: the call has already run, so the error is not retryable."""
    return ToolError(
        "too_large", f"The call ran, but its response is over {max_bytes:,} bytes. Ask for less."
    )
