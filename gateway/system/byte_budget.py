"""One budget for the bytes in flight in a process: results, uploads and downloads.

Whoever serves a call or a transfer enters `ByteBudget.holding`, and whatever reads bytes inside it awaits
`charge`. When there is no room, reading pauses, so the sender keeps the bytes instead.
"""

import asyncio
from collections import Counter
from contextvars import ContextVar
from typing import Self

from msgspec import Struct

FREE_BYTES = 64 * 1024  # Of each body. Sockets buffer as much anyway, and an ordinary call never waits.

_current: ContextVar["Holder | None"] = ContextVar("rushlight_holder", default=None)


class _Overdraft(Struct):
    """The one holder of each caller's that may go beyond its share, and the one of those beyond the limit."""

    over_share: dict[str, "Holder"] = {}
    over_limit: "Holder | None" = None

    def release(self, holder: "Holder") -> None:
        if self.over_share.get(holder.owner) is holder:
            del self.over_share[holder.owner]
        if self.over_limit is holder:
            self.over_limit = None


class ByteBudget:
    """A caller's share is half of what the others leave of `limit`, so there is room for the next one.

    Holders that are each half-way through could wait for each other for ever. So one of each caller's may
    go beyond that share, and one of those beyond `limit`. That one never waits, and its end wakes the rest.

    A call that has read its arguments goes on to wait for an upstream, which may be stuck writing another
    call's reply. So arguments have an overdraft of their own, and no other reader ever waits for that one.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self._used_by: Counter[str] = Counter()
        self._waiting: Counter[str] = Counter()
        self._for_arguments, self._for_others = _Overdraft(), _Overdraft()
        self._freed = asyncio.Event()

    def holding(self, owner: str) -> "Holder":
        """A context manager. Inside one that has been charged, never wait for the work of another."""
        return Holder(self, owner)

    def _admits(self, holder: "Holder", size: int, overdraft: _Overdraft) -> bool:
        if self.used + self._used_by[holder.owner] + 2 * size <= self.limit:
            return True
        if overdraft.over_share.setdefault(holder.owner, holder) is not holder:
            return False
        if self.used + size <= self.limit:
            return True
        overdraft.over_limit = overdraft.over_limit or holder
        return overdraft.over_limit is holder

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
        self._for_arguments.release(holder)
        self._pass_on(holder)

    def _pass_on(self, holder: "Holder") -> None:
        self._for_others.release(holder)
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
        if not (budget._for_arguments.over_limit or budget._for_others.over_limit):
            return self.size > 0 and self.owner in budget._waiting
        return self.size > 0 and bool(budget._waiting)

    async def take(self, size: int, *, is_argument: bool = False) -> None:
        """Wait until there is room for `size` more. An argument stays while its upstream works."""
        if is_argument:
            self.stop_reading()
        overdraft = self._budget._for_arguments if is_argument else self._budget._for_others
        self._charged = True
        # A task that was begun inside a holder can outlive it.
        while self._open and not self._budget._admits(self, size, overdraft):
            await self._budget._wait(self.owner)
        self.at_least(self.size + size)

    async def charge(self, size: int, so_far: int, *, is_argument: bool = False) -> None:
        """For a reader that has `size` more bytes of a body, making `so_far`. Waits until there is room."""
        if so_far > FREE_BYTES:
            await self.take(size, is_argument=is_argument)

    def stop_reading(self) -> None:
        """Call it between two bodies, so that the overdraft goes to a holder that is reading."""
        if self._budget._for_others.over_share.get(self.owner) is self:
            self._budget._pass_on(self)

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


async def charge(size: int, so_far: int, *, is_argument: bool = False) -> None:
    """`Holder.charge` on the current holder. Outside one, as when a source is loading, it does nothing."""
    if holder := _current.get():
        await holder.charge(size, so_far, is_argument=is_argument)


def stop_reading() -> None:
    """`Holder.stop_reading` on the current holder, if there is one."""
    if holder := _current.get():
        holder.stop_reading()


def _add(counts: Counter[str], owner: str, change: int) -> None:
    counts[owner] += change
    if not counts[owner]:
        del counts[owner]
