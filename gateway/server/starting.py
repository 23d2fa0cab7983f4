"""Start-up, which is mostly imports: the SDK's take as long as compiling a large document."""

import asyncio
import gc
import sys
from collections.abc import Callable, Coroutine
from importlib import import_module
from typing import Any, TypeVar

from rushlight.gateway.config.table import ConfigError
from rushlight.gateway.gateway import Gateway

T = TypeVar("T")


def run(main: Coroutine[Any, Any, T]) -> T:
    factory: Callable[[], asyncio.AbstractEventLoop] | None = None
    if sys.platform != "win32":
        import uvloop

        factory = uvloop.new_event_loop
    with asyncio.Runner(loop_factory=factory) as runner:
        return runner.run(main)


async def start(gateway: Gateway, transport_module: str) -> None:
    """Load the sources while `transport_module` is imported. Raises `ConfigError` if none can load."""
    gc.disable()  # Start-up makes a million objects and no garbage.
    try:
        await asyncio.gather(gateway.start(), asyncio.to_thread(import_module, transport_module))
        gc.freeze()  # Or each full collection would walk the whole catalogue.
    finally:
        gc.enable()
    fleet = gateway.fleet
    if not any(member.serving or member.source.remote for member in fleet.members.values()):
        raise ConfigError("no source could be loaded, so there is nothing to serve")
