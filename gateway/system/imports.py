"""Slow imports, made off the event loop and one at a time.

Two threads that enter the SDK by different modules wait on each other, and Python then hands one of them
a module that is only half made.
"""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from pydantic import BaseModel

_turn = threading.Lock()


async def imported(name: str) -> ModuleType:
    """Imports on a thread, once any other such import has ended. Its pydantic models are built lazily."""

    def in_turn() -> ModuleType:
        with _turn, _validators_deferred():
            return import_module(name)

    return await asyncio.to_thread(in_turn)


def wait_for_imports() -> None:
    """For a user's module, which may import the SDK too. It takes no turn, as it might never end it."""
    with _turn:
        pass


@contextmanager
def _validators_deferred() -> Iterator[None]:
    """The SDK defines 550 models, of which a gateway uses a few. Each is now built when it is first used."""
    usual = BaseModel.model_config
    BaseModel.model_config = usual | {"defer_build": True}
    try:
        yield
    finally:
        BaseModel.model_config = usual
