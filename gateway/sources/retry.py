"""Whether a failed call may be repeated, and how long to leave a failing source alone."""

from enum import Enum, auto

_FIRST_RETRY_SECONDS = 1.0
_LAST_RETRY_SECONDS = 60.0
# As in google/rpc/code.proto, except that gRPC has no status which promises that a write was not run.
_GRPC_AS_HTTP = {
    "UNKNOWN": 500,
    "INTERNAL": 500,
    "DATA_LOSS": 500,
    "CANCELLED": 502,
    "UNAVAILABLE": 503,
    "RESOURCE_EXHAUSTED": 503,  # It can be about the response.
    "ABORTED": 503,
    "DEADLINE_EXCEEDED": 504,
}

MAY_HAVE_RUN = "It was sent, and may have run: check before repeating."
HAS_RUN = "The call was carried out: do not repeat it."


class Fate(Enum):
    """What a failure shows about the call."""

    NOT_RUN = auto()
    """It certainly had no effect, and the cause may pass."""
    MAY_HAVE_RUN = auto()
    """It may have had its effect, and the cause may pass."""
    PERMANENT = auto()
    """The same call would fail again."""


def retryable(fate: Fate, *, safe: bool) -> bool:
    """The value of an error's `retryable`. An operation is `safe` only if it is known to be a read."""
    return fate is Fate.NOT_RUN or (fate is Fate.MAY_HAVE_RUN and safe)


def http_fate(status: int | None, *, has_retry_after: bool = False) -> Fate:
    """The one table for every kind of source. Only two statuses say that a write was not carried out."""
    if status in (408, 429):
        return Fate.NOT_RUN
    return Fate.MAY_HAVE_RUN if has_retry_after or status in (500, 502, 503, 504) else Fate.PERMANENT


def grpc_as_http(status: str) -> int | None:
    """The HTTP status by which a gRPC status is judged. None for a refusal, which would come again."""
    return _GRPC_AS_HTTP.get(status)


def after_status(status: int | None, *, safe: bool) -> str:
    """What an error must add for a write. Any 5xx may come from a proxy, after the work was done."""
    return f"\n{MAY_HAVE_RUN}" if status and status >= 500 and not safe else ""


def retry_seconds(earlier_failures: int) -> float:
    """The wait before loading or starting a source again. It doubles, up to a minute."""
    return min(_FIRST_RETRY_SECONDS * 2.0 ** min(earlier_failures, 10), _LAST_RETRY_SECONDS)
