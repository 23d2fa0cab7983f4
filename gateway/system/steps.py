"""Long work in short steps, so that the event loop can serve others between them."""

import asyncio
from collections.abc import Generator
from typing import TypeVar

T = TypeVar("T")
Steps = Generator[None, None, T]
"""Yields after each few milliseconds of work, and returns the outcome."""


def at_once(steps: Steps[T]) -> T:
    """For work that is known to be short, or that is not on the event loop."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        outcome: T = end.value
        return outcome


async def in_turns(steps: Steps[T]) -> T:
    """Work of a single step never waits for the loop."""
    try:
        while True:
            next(steps)
            await asyncio.sleep(0)
    except StopIteration as end:
        outcome: T = end.value
        return outcome
