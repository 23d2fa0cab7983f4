"""Times variants in turns, so that whatever else the machine is doing falls on them all alike."""

import random
from collections.abc import Callable, Mapping
from statistics import median
from typing import TypeVar

_Key = TypeVar("_Key")

Burst = Callable[[range], list[float]]
"""Makes one request for each number, back to back, and gives the seconds of each."""

# After a pause the first requests pay for waking a core and refilling its caches.
_WARMING = 5


def in_turns(variants: Mapping[_Key, Burst], turns: int, requests: int) -> dict[_Key, list[float]]:
    """Each variant's median seconds in each turn. The order is shuffled; a first turn is thrown away."""
    medians: dict[_Key, list[float]] = {key: [] for key in variants}
    chance = random.Random(0)
    length = _WARMING + requests
    for turn in range(turns + 1):
        for key in chance.sample(list(variants), len(variants)):
            seconds = variants[key](range(turn * length, (turn + 1) * length))
            if turn:
                medians[key].append(median(seconds[_WARMING:]))
    return medians


def ratios(above: list[float], below: list[float]) -> list[float]:
    """Turn by turn, which cancels slow drift."""
    return [a / b for a, b in zip(above, below, strict=True)]


def microseconds(turns: list[float]) -> str:
    return f"{median(turns) * 1e6:,.0f} µs"
