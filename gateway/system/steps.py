"""Long work in short steps, so that the event loop can serve others between them."""

import asyncio
import codecs
from collections.abc import Generator, Iterable
from typing import TypeVar

STEP_BYTES = 2_000_000  # Decoding this much, or formatting it as JSON, takes some 10 ms.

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


def decode_steps(data: bytes | memoryview, codec: str) -> Steps[str]:
    """Raises `UnicodeError` for bytes that are not valid."""
    slices = (bytes(data[start : start + STEP_BYTES]) for start in range(0, len(data), STEP_BYTES))
    return join_steps(codecs.iterdecode(slices, codec))


def join_steps(pieces: Iterable[str]) -> Steps[str]:
    """One `join` would fill all of a long text's memory in one go, while `+=` grows it in place."""
    text, batch, size = "", [], 0
    for piece in pieces:
        batch.append(piece)
        if (size := size + len(piece)) >= STEP_BYTES // 4:
            text += "".join(batch)
            batch, size = [], 0
            yield
    text += "".join(batch)
    return text
