"""Overload is answered at once; only a script's calls wait. These counts outlast any one snapshot."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import Operation
from rushlight.gateway.store.base import Store
from rushlight.gateway.store.memory import MemoryStore
from rushlight.policies.caller import Caller
from rushlight.policies.rate_limits import RateLimit, spend

_COMPUTING = 2  # Child processes that validate at once. Each may take a core and a gigabyte.


class Admission:
    """Caps each source's calls in this process, and counts rate limits in the store, which replicas share."""

    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self._store, self._clock = store, clock
        self._own_counts = MemoryStore(0, 0, clock)
        self._running: Counter[str] = Counter()
        self._held: defaultdict[str, dict[str, int]] = defaultdict(dict)  # By source, then by caller.
        self._has_remote_callers = False
        self._freed: dict[str, asyncio.Event] = {}  # By source, while a call waits for a slot.
        self._computing = asyncio.Semaphore(_COMPUTING)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def enter(
        self,
        caller: Caller,
        operation: Operation,
        slots: int,
        rates: Sequence[RateLimit],
        *,
        wait: bool = False,
    ) -> None:
        """Raises `busy` or `rate_limited`. Otherwise `leave` must follow."""
        source, owner = operation.source, caller.identity
        self._has_remote_callers |= caller.issuer != "local"
        while refusal := self._no_slot(source, owner, slots):
            if not wait:
                raise ToolError("busy", refusal, retryable=True)
            await self._freed.setdefault(source, asyncio.Event()).wait()
        self._running[source] += 1
        self._held[source][owner] = self._held[source].get(owner, 0) + 1
        try:
            if rates:
                await spend(rates, caller, operation, self._count, self._clock())
        except BaseException:
            self.leave(caller, operation)
            raise

    def leave(self, caller: Caller, operation: Operation) -> None:
        self._running[operation.source] -= 1
        held, owner = self._held[operation.source], caller.identity
        held[owner] -= 1
        if not held[owner]:
            del held[owner]
        if freed := self._freed.pop(operation.source, None):
            freed.set()

    def _no_slot(self, source: str, owner: str, slots: int) -> str | None:
        running, mine = self._running[source], self._held[source].get(owner, 0)
        if running >= slots:
            return f"{source} is busy with other calls. Nothing ran; try again shortly."
        if mine and self._has_remote_callers and mine >= _share(slots, running - mine):
            return f"You have your share of calls to {source} running. Nothing ran; try when one has ended."
        return None

    @asynccontextmanager
    async def turn_to_compute(self, caller: Caller) -> AsyncIterator[None]:
        """The one queue. A caller has one place in it, so many calls of theirs delay only their own."""
        async with self._turns.setdefault(caller.identity, asyncio.Lock()), self._computing:
            yield

    async def _count(self, key: str, seconds: float) -> int:
        try:
            return await self._store.count(key, seconds)
        except ToolError:  # While the shared store is down, each replica enforces the limit by itself.
            return await self._own_counts.count(key, seconds)


def _share(slots: int, others: int) -> int:
    """A running call cannot be taken back, so room for the next caller has to be left beforehand."""
    return (slots - others) // 2 if others else slots * 3 // 4
