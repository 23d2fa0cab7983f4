"""One budget for the bytes in flight in a process: results, uploads and downloads.

Whoever serves a call or a transfer enters `ByteBudget.holding`, and whatever reads bytes inside it awaits
`charge`. When there is no room, reading pauses, so the sender keeps the bytes instead.
"""

import asyncio
from collections import Counter
from contextvars import ContextVar
from typing import Self

FREE_BYTES = 64 * 1024  # Of each body. Sockets buffer as much anyway, and an ordinary call never waits.

_current: ContextVar["Holder | None"] = ContextVar("rushlight_holder", default=None)


class ByteBudget:
    """A caller's share is half of what the others leave of `limit`, so there is room for the next one.

    Holders that are each half-way through could wait for each other for ever. So one of each caller's may
    go beyond that share, and one of those beyond `limit`. That one never waits, and its end wakes the rest.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self._used_by: Counter[str] = Counter()
        self._waiting: Counter[str] = Counter()
        self._over_share: dict[str, Holder] = {}
        self._over_limit: Holder | None = None
        self._freed = asyncio.Event()

    def holding(self, owner: str) -> "Holder":
        """A context manager. Inside one that has been charged, never wait for the work of another."""
        return Holder(self, owner)

    def _admits(self, holder: "Holder", size: int) -> bool:
        if self.used + self._used_by[holder.owner] + 2 * size <= self.limit:
            return True
        if self._over_share.setdefault(holder.owner, holder) is not holder:
            return False
        if self.used + size <= self.limit:
            return True
        self._over_limit = self._over_limit or holder
        return self._over_limit is holder

    async def _wait(self, owner: str) -> None:
        self._waiting[owner] += 1
        try:
            await self._freed.wait()
        finally:
            _add(self._waiting, owner, -1)

    def _count(self, owner: str, size: int) -> None:
        self.used += size
        _add(self._used_by, owner, size)

    def _release(self, holder: "Holder") -> None:
        self._count(holder.owner, -holder.size)
        if self._over_share.get(holder.owner) is holder:
            del self._over_share[holder.owner]
        if self._over_limit is holder:
            self._over_limit = None
        self._freed.set()
        self._freed = asyncio.Event()


class Holder:
    """The bytes of one call or transfer. They count until it is left."""

    __slots__ = ("_budget", "_charged", "_open", "_token", "owner", "size")

    def __init__(self, budget: ByteBudget, owner: str) -> None:
        self._budget, self.owner = budget, owner
        self.size = 0
        self._open = self._charged = False

    @property
    def keeps_others_waiting(self) -> bool:
        """Another caller who has only used up their own share does not count."""
        budget = self._budget
        if budget._over_limit is None:
            return self.size > 0 and self.owner in budget._waiting
        return self.size > 0 and bool(budget._waiting)

    async def take(self, size: int) -> None:
        """Wait until there is room for `size` more."""
        self._charged = True
        # A task that was begun inside a holder can outlive it.
        while self._open and not self._budget._admits(self, size):
            await self._budget._wait(self.owner)
        self.at_least(self.size + size)

    async def charge(self, size: int, so_far: int) -> None:
        """For a reader that has `size` more bytes of a body, making `so_far`. Waits until there is room."""
        if so_far > FREE_BYTES:
            await self.take(size)

    def at_least(self, size: int) -> None:
        """Count bytes that arrived in one piece. They are here already, so waiting would free nothing."""
        if self._open and size > self.size:
            self._budget._count(self.owner, size - self.size)
            self.size, self._charged = size, True

    def __enter__(self) -> Self:
        self._token, self._open = _current.set(self), True
        return self

    def __exit__(self, *_: object) -> None:
        self._open = False
        if self._charged:
            self._budget._release(self)
        _current.reset(self._token)


def current_holder() -> Holder | None:
    """For handing to a reader that runs in a task of its own."""
    return _current.get()


async def charge(size: int, so_far: int) -> None:
    """`Holder.charge` on the current holder. Outside one, as when a source is loading, it does nothing."""
    if holder := _current.get():
        await holder.charge(size, so_far)


def _add(counts: Counter[str], owner: str, change: int) -> None:
    counts[owner] += change
    if not counts[owner]:
        del counts[owner]
