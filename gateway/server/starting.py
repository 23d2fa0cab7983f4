"""Start-up, which is mostly imports: the SDK's take as long as compiling a large document."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from rushlight.gateway.config.table import ConfigError
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.health import ranking
from rushlight.gateway.imports import imported
from rushlight.gateway.observing.exporters import export

logger = logging.getLogger("rushlight")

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
    hung_up = asyncio.Event()
    _on_hangup(hung_up.set)  # Left alone, it would end the process.
    if not gateway.settings.searches:
        gateway.meaning.effort = "none"  # That mode has no search.
    export(gateway.settings.telemetry)
    gc.disable()  # Start-up makes a million objects and no garbage.
    try:
        await asyncio.gather(gateway.start(), imported(transport_module))
        gc.freeze()  # Or each full collection would walk the whole catalogue.
    finally:
        gc.enable()
    fleet = gateway.fleet
    if not any(member.serving or member.source.remote for member in fleet.members.values()):
        raise ConfigError("no source could be loaded, so there is nothing to serve")
    if gateway.settings.search.model is None and gateway.settings.searches:
        logger.info("Search ranks by %s.", ranking(gateway))
    gateway.watch()
    _on_hangup(gateway.begin_reload)
    if hung_up.is_set():
        gateway.begin_reload()


def _on_hangup(handler: Callable[[], None]) -> None:
    with suppress(AttributeError, NotImplementedError, RuntimeError, ValueError):  # Windows, or a thread.
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, handler)
