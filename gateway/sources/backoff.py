"""How long to leave a failing source alone."""

_FIRST_RETRY_SECONDS = 1.0
_LAST_RETRY_SECONDS = 60.0


def retry_seconds(earlier_failures: int) -> float:
    return min(_FIRST_RETRY_SECONDS * 2.0 ** min(earlier_failures, 10), _LAST_RETRY_SECONDS)
