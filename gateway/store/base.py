"""The store's interface."""

from typing import Protocol

from rushlight.catalogue.errors import ToolError

VALUE_OVERHEAD = 512  # Charged for each value, so that many tiny ones are bounded too.


def no_room() -> ToolError:
    """What `Store.keep` raises when a value would not fit even in the whole of its owner's share."""
    return ToolError("too_large", "The gateway has no room to keep this much. Ask for less, or try later.")


def why_not_kept(error: ToolError) -> str:
    """For the reply to a call that has run, where the advice to try again would have it run twice."""
    cause = error.message.partition(". ")[0].removesuffix(".")
    return f"{cause}. Do not repeat a call that changes something."


class Store(Protocol):
    """Any method may raise `ToolError`: `unavailable` when the store is down, `too_large` when full."""

    async def keep(self, owner: str, key: str, data: bytes, ttl_seconds: float) -> None:
        """`key` is new and random. The oldest values of whoever is over their share make room.

        An owner's share is an equal part of the total, with what smaller owners leave of theirs.
        """

    async def read(self, key: str, start: int = 0, end: int | None = None) -> bytes | None:
        """A range of a value, or None if it is gone."""

    async def count(self, key: str, ttl_seconds: float) -> int:
        """Add one to a counter that lasts `ttl_seconds` from its first use. 1 means first."""

    async def issue(self, owner: str, ttl_seconds: float) -> str:
        """A ticket for `redeem`. It counts as one of `owner`'s values."""

    async def redeem(self, ticket: str) -> bool:
        """True at most once, even if the store goes back to older data. Then every ticket is void."""

    async def close(self) -> None: ...
