"""Slow imports, made off the event loop and one at a time.

Two threads that enter a package by different modules wait on each other, and Python then hands one of them
a module that is only half made.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

_TURN_SECONDS = 5  # A user's module may never end its turn.

_turn = threading.RLock()
_done: dict[str, ModuleType] = {}


async def imported(name: str, *, first: Callable[[], None] | None = None) -> ModuleType:
    """Imports on a thread, once any other such import has ended. `first` runs in the same turn."""

    def load() -> ModuleType:
        with import_turn():
            if first:
                first()
            return import_module(name)

    if name not in _done:
        _done[name] = await asyncio.to_thread(load)
    return _done[name]


@contextmanager
def import_turn() -> Iterator[None]:
    """Blocks while another thread has the turn, but for a few seconds at most."""
    is_held = _turn.acquire(timeout=_TURN_SECONDS)
    try:
        yield
    finally:
        if is_held:
            _turn.release()
