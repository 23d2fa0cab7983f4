"""Overload is answered at once, never queued. These counts outlast any one snapshot."""

from collections import Counter
from collections.abc import Callable, Sequence

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import Operation
from rushlight.gateway.store.base import Store
from rushlight.gateway.store.memory import MemoryStore
from rushlight.policies.caller import Caller
from rushlight.policies.rate_limits import RateLimit, spend


class Admission:
    """Caps each source's calls in this process, and counts rate limits in the store, which replicas share."""

    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self._store, self._clock = store, clock
        self._own_counts = MemoryStore(0, 0, clock)
        self._running: Counter[str] = Counter()

    async def enter(
        self, caller: Caller, operation: Operation, slots: int, rates: Sequence[RateLimit]
    ) -> None:
        """Raises `busy` or `rate_limited`. Otherwise `leave` must follow."""
        if self._running[operation.source] >= slots:
            message = f"{operation.source} is busy with other calls. Nothing ran; try again shortly."
            raise ToolError("busy", message, retryable=True)
        self._running[operation.source] += 1
        try:
            if rates:
                await spend(rates, caller, operation, self._count, self._clock())
        except BaseException:
            self.leave(operation)
            raise

    def leave(self, operation: Operation) -> None:
        self._running[operation.source] -= 1

    async def _count(self, key: str, seconds: float) -> int:
        try:
            return await self._store.count(key, seconds)
        except ToolError:  # While the shared store is down, each replica enforces the limit by itself.
            return await self._own_counts.count(key, seconds)
