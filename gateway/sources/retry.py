"""Whether a failed call may be repeated, and how long to leave a failing source alone."""

from enum import Enum, auto

_FIRST_RETRY_SECONDS = 1.0
_LAST_RETRY_SECONDS = 60.0


class Fate(Enum):
    """What a failure shows about the call."""

    NOT_RUN = auto()
    """It certainly had no effect, and the cause may pass."""
    MAY_HAVE_RUN = auto()
    """It may have had its effect, and the cause may pass."""
    PERMANENT = auto()
    """The same call would fail again."""


def retryable(fate: Fate, *, safe: bool) -> bool:
    """The value of an error's `retryable`. An operation is `safe` if running it twice does no harm."""
    return fate is Fate.NOT_RUN or (fate is Fate.MAY_HAVE_RUN and safe)


def api_fate(status: int, *, has_retry_after: bool) -> Fate:
    """Of an HTTP API's error. Only two statuses say that a write was not carried out."""
    if status in (408, 429):
        return Fate.NOT_RUN
    return Fate.MAY_HAVE_RUN if has_retry_after or status in (500, 502, 503, 504) else Fate.PERMANENT


def mcp_fate(status: int | None) -> Fate:
    """Of an MCP server's error, which has a status only over HTTP."""
    if status == 429:
        return Fate.NOT_RUN
    return Fate.MAY_HAVE_RUN if status in (502, 503, 504) else Fate.PERMANENT


def grpc_fate(status: str) -> Fate:
    """No status promises that a write was not carried out: RESOURCE_EXHAUSTED can be about the response."""
    passing = status in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "ABORTED")
    return Fate.MAY_HAVE_RUN if passing else Fate.PERMANENT


def retry_seconds(earlier_failures: int) -> float:
    """The wait before loading or starting a source again. It doubles, up to a minute."""
    return min(_FIRST_RETRY_SECONDS * 2.0 ** min(earlier_failures, 10), _LAST_RETRY_SECONDS)
