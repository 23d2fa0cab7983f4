"""The store's interface."""

from typing import Protocol

from rushlight.catalogue.errors import ToolError

VALUE_OVERHEAD = 512  # Charged for each value, so that many tiny ones are bounded too.


def no_room() -> ToolError:
    """What `Store.keep` raises when a value would not fit even if all its owner's others were dropped."""
    return ToolError("too_large", "The gateway has no room to keep this much. Ask for less, or try later.")


class Store(Protocol):
    """Any method may raise `ToolError`: `unavailable` when the store is down, `too_large` when full."""

    async def keep(self, owner: str, key: str, data: bytes, ttl_seconds: float) -> None:
        """`key` is new and random. To make room, drops `owner`'s oldest values, and never anyone else's."""

    async def read(self, key: str, start: int = 0, end: int | None = None) -> bytes | None:
        """A range of a value, or None if it is gone."""

    async def count(self, key: str, ttl_seconds: float) -> int:
        """Add one to a counter that lasts `ttl_seconds` from its first use. 1 means first."""

    async def close(self) -> None: ...
