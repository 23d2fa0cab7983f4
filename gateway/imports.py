"""Slow imports, made off the event loop and one at a time.

Two threads that enter the SDK by different modules wait on each other, and Python then hands one of them
a module that is only half made.
"""

import asyncio
import threading
from importlib import import_module
from types import ModuleType

_turn = threading.Lock()


async def imported(name: str) -> ModuleType:
    def in_turn() -> ModuleType:
        with _turn:
            return import_module(name)

    return await asyncio.to_thread(in_turn)


def wait_for_imports() -> None:
    """For a user's module, which may import the SDK too. It takes no turn, as it might never end it."""
    with _turn:
        pass
