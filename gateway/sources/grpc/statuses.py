"""A gRPC status as an error that says what to do next."""

from grpc import StatusCode

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.text import clip
from rushlight.gateway.sources.retry import HAS_RUN, after_status, grpc_as_http, http_fate, retryable

_MESSAGE_BYTES = 2_000


class Failure(Exception):
    """A call ended with a status other than OK."""

    def __init__(self, code: StatusCode, details: str | None) -> None:
        super().__init__(f"{code.name}: {details}" if details else code.name)
        self.code = code


class TooLarge(Exception):
    """The call has run, and its response is over `limits.result_bytes`."""


def tool_error(code: StatusCode, message: str, read_only: bool) -> ToolError:
    """A write is told if it may have taken effect."""
    status = grpc_as_http(code.name)
    message = clip(message, _MESSAGE_BYTES) + after_status(status, safe=read_only)
    again = retryable(http_fate(status), safe=read_only)
    return ToolError("upstream_error", message, retryable=again, status=code.name)


def too_large(max_bytes: int, read_only: bool) -> ToolError:
    """For a response, not a request: the call has already run, so the error is not retryable."""
    advice = "Ask for less." if read_only else HAS_RUN
    return ToolError("too_large", f"The call ran, but its response is over {max_bytes:,} bytes. {advice}")
