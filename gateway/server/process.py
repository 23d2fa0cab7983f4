"""What only the owner of a process may do: pick the event loop, pause the collector and take SIGHUP."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from rushlight.gateway.errors import ConfigError
from rushlight.gateway.events.exporters import export
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.runtime.health import ranking
from rushlight.gateway.runtime.lifecycle import StartOptions
from rushlight.gateway.system.imports import imported
from rushlight.gateway.system.sdk_import import defer_sdk_models

logger = logging.getLogger("rushlight")

# After each system call, loading waits this long for the thread that imports. Python's own is 5 ms.
_START_SWITCH_SECONDS = 0.0002

T = TypeVar("T")


def run(main: Coroutine[Any, Any, T]) -> T:
    """As `asyncio.run`, but on uvloop, except on Windows."""
    factory: Callable[[], asyncio.AbstractEventLoop] | None = None
    if sys.platform != "win32":
        import uvloop

        factory = uvloop.new_event_loop
    with asyncio.Runner(loop_factory=factory) as runner:
        return runner.run(main)


async def start(gateway: Gateway, transport_module: str) -> None:
    """Load the sources while `transport_module` is imported. Raises `ConfigError` if none can load."""
    hung_up = hold_hangups()
    options = StartOptions(watch=True)
    export(gateway.settings.telemetry)
    gc.disable()  # Start-up makes a million objects and no garbage.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(_START_SWITCH_SECONDS)
    try:
        # The SDK takes as long to import as a large document takes to compile.
        await asyncio.gather(gateway.start(options), imported(transport_module, first=defer_sdk_models))
        gc.freeze()  # Or each full collection would walk the whole catalogue.
    finally:
        gc.enable()
        sys.setswitchinterval(interval)
    sources = gateway.runtime.sources
    if not any(state.serving or state.source.remote for state in sources.states.values()):
        raise ConfigError("no source could be loaded, so there is nothing to serve")
    if gateway.settings.search.model is None and gateway.settings.searches:
        logger.info("Search ranks by %s.", ranking(gateway.runtime))
    reload_on_hangup(gateway, hung_up)


def hold_hangups() -> asyncio.Event:
    """Notes a SIGHUP that comes during start-up. Left alone, it would end the process."""
    hung_up = asyncio.Event()
    _on_hangup(hung_up.set)
    return hung_up


def reload_on_hangup(gateway: Gateway, hung_up: asyncio.Event) -> None:
    """From now on, and at once if one was held."""
    _on_hangup(gateway.runtime.begin_reload)
    if hung_up.is_set():
        gateway.runtime.begin_reload()


def _on_hangup(handler: Callable[[], None]) -> None:
    with suppress(AttributeError, NotImplementedError, RuntimeError, ValueError):  # Windows, or a thread.
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, handler)
