"""Choosing the store that the settings ask for."""

from collections.abc import Callable
from importlib.util import find_spec

from rushlight.gateway.config.settings import Settings
from rushlight.gateway.errors import ConfigError
from rushlight.gateway.store.base import Store
from rushlight.gateway.store.memory import MemoryStore


def open_store(settings: Callable[[], Settings], clock: Callable[[], float]) -> Store:
    """Connects on first use. `settings` gives the current ones, since keys rotate. Raises `ConfigError`."""
    now = settings()
    if now.store.url is None:
        return MemoryStore(now.limits.kept_bytes_per_caller, now.limits.kept_bytes, clock)
    if not now.cursors.keys:
        raise ConfigError("store.url needs cursors.keys, the same on every replica, to encrypt what is kept")
    if find_spec("valkey") is None:
        raise ConfigError("store.url needs an extra: pip install 'rushlight[valkey]'")
    from rushlight.gateway.store.valkey import ValkeyStore

    return ValkeyStore(now.store.url.reveal(), settings)
