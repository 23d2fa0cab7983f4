"""The default store: this process's memory."""

import heapq
import time
from collections.abc import Callable

from rushlight.gateway.store.base import VALUE_OVERHEAD, no_room


class MemoryStore:
    """Values and counters expire when the store is next used. Only values count towards the limits."""

    def __init__(self, owner_bytes: int, total_bytes: int, clock: Callable[[], float] = time.time) -> None:
        self._owner_bytes, self._total_bytes, self._clock = owner_bytes, total_bytes, clock
        self._values: dict[str, tuple[str, bytes]] = {}
        self._sizes: dict[str, dict[str, int]] = {}  # By owner, oldest first.
        self._held: dict[str, int] = {}
        self._total = 0
        self._counters: dict[str, int] = {}
        self._expiries: list[tuple[float, str]] = []

    async def keep(self, owner: str, key: str, data: bytes, ttl_seconds: float) -> None:
        self._expire()
        size = len(data) + VALUE_OVERHEAD
        room = min(self._owner_bytes, self._total_bytes - self._total + self._held.get(owner, 0))
        if size > room:
            raise no_room()
        while self._held.get(owner, 0) + size > room:
            self._drop(next(iter(self._sizes[owner])))
        self._values[key] = owner, data
        self._sizes.setdefault(owner, {})[key] = size
        self._held[owner] = self._held.get(owner, 0) + size
        self._total += size
        heapq.heappush(self._expiries, (self._clock() + ttl_seconds, key))

    async def read(self, key: str, start: int = 0, end: int | None = None) -> bytes | None:
        self._expire()
        return self._values[key][1][start:end] if key in self._values else None

    async def count(self, key: str, ttl_seconds: float) -> int:
        self._expire()
        count = self._counters[key] = self._counters.get(key, 0) + 1
        if count == 1:
            heapq.heappush(self._expiries, (self._clock() + ttl_seconds, key))
        return count

    async def close(self) -> None:
        pass

    def _expire(self) -> None:
        now = self._clock()
        while self._expiries and self._expiries[0][0] <= now:
            _, key = heapq.heappop(self._expiries)
            self._counters.pop(key, None)
            if key in self._values:
                self._drop(key)

    def _drop(self, key: str) -> None:
        owner, _ = self._values.pop(key)
        size = self._sizes[owner].pop(key)
        self._total -= size
        self._held[owner] -= size
        if not self._sizes[owner]:
            del self._sizes[owner], self._held[owner]
