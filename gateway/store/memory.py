"""The default store: this process's memory."""

import heapq
import secrets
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
        is_full = self._total + size > self._total_bytes
        share = self._share(owner) if is_full else self._total_bytes
        room = min(self._owner_bytes, share)
        if size > room:
            raise no_room()
        while self._held.get(owner, 0) + size > room:
            self._drop_oldest(owner)
        for other in sorted(self._held, key=self._held.__getitem__, reverse=True) if is_full else ():
            while self._total + size > self._total_bytes and self._held.get(other, 0) > share:
                self._drop_oldest(other)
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

    async def issue(self, owner: str, ttl_seconds: float) -> str:
        ticket = secrets.token_urlsafe(12)
        await self.keep(owner, ticket, b"", ttl_seconds)
        return ticket

    async def redeem(self, ticket: str) -> bool:
        self._expire()
        if found := ticket in self._values:
            self._drop(ticket)
        return found

    async def close(self) -> None:
        pass

    def _share(self, owner: str) -> float:
        others = sorted(held for other, held in self._held.items() if other != owner)
        left, sharing = self._total_bytes, len(others) + 1
        for held in others:
            if held * sharing <= left:
                left, sharing = left - held, sharing - 1
        return left / sharing

    def _drop_oldest(self, owner: str) -> None:
        self._drop(next(iter(self._sizes[owner])))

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
