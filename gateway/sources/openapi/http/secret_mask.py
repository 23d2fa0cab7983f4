"""One source's secrets, in each spelling in which its API might echo them."""

from urllib.parse import quote, quote_plus

from rushlight.catalogue.text import to_json
from rushlight.gateway.system import secrets

_MAX_KEPT = 64  # Tokens and rotated keys keep arriving; the oldest no longer work.


def _spellings(value: str) -> set[str]:
    in_json = to_json(value)[1:-1]
    return {
        value,
        quote(value),
        quote(value, safe=""),
        quote_plus(value),
        in_json,
        in_json.replace("/", "\\/"),  # PHP
        in_json.replace("=", "\\u003d"),  # Gson
        in_json.replace("+", "\\u002B"),  # .NET
    }


class SecretMask:
    """Holds only the most recently used values, and ignores any shorter than `MIN_SECRET`."""

    def __init__(self) -> None:
        self._spellings: dict[str, set[str]] = {}
        self._all: list[str] = []

    def add(self, value: str) -> None:
        """Called for each use, so that what is in use is the last to be forgotten."""
        if len(value) < secrets.MIN_SECRET:
            return
        if known := self._spellings.pop(value, None):
            self._spellings[value] = known
            return
        self._spellings[value] = _spellings(value)
        secrets.remember(*self._spellings[value])
        if len(self._spellings) > _MAX_KEPT:
            del self._spellings[next(iter(self._spellings))]
        self._all = sorted(set().union(*self._spellings.values()), key=len, reverse=True)

    def plus(self, value: str) -> "SecretMask":
        """For one call. Kept here, many callers' tokens would push out the source's own secrets."""
        if len(value) < secrets.MIN_SECRET:
            return self
        wider = SecretMask()
        wider._all = sorted({*self._all, *_spellings(value)}, key=len, reverse=True)
        return wider

    def text(self, text: str) -> str:
        return secrets.mask(text, self._all) if self._all else text

    def data(self, data: bytes) -> bytes:
        for spelling in self._all:
            data = data.replace(spelling.encode(), secrets.MASK.encode())
        return data
