"""Rate limits: so many calls by one caller in each window of time."""

import math
from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import Operation
from rushlight.catalogue.selector import Selector
from rushlight.policies.audience import Audience
from rushlight.policies.caller import Caller

Count = Callable[[str, float], Awaitable[int]]
"""Adds one to a counter that lasts so many seconds, and gives its value."""


class RateLimit(Struct, frozen=True):
    """Counts each caller separately, in fixed windows: up to twice `calls` can pass around a window's end."""

    key: str
    """The same for the same limit on every replica, and across reloads."""
    calls: int
    seconds: float
    each_operation: bool
    audience: Audience
    selector: Selector


async def spend(
    limits: Sequence[RateLimit], caller: Caller, operation: Operation, count: Count, now: float
) -> None:
    """Raises `rate_limited`."""
    for limit in limits:
        if limit.audience.includes(caller) and limit.selector.matches(operation):
            window, elapsed = divmod(now, limit.seconds)
            name = operation.name if limit.each_operation else ""
            key = f"rate:{limit.key}:{window:.0f}:{name}:{caller.identity}"
            if await count(key, limit.seconds + 1) > limit.calls:
                wait = math.ceil(limit.seconds - elapsed)
                message = (
                    f"Over {limit.calls:,} calls in {limit.seconds:g} s. Nothing ran; try again in {wait} s."
                )
                raise ToolError("rate_limited", message, retryable=True, retry_after=wait)
