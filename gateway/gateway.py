"""The gateway as its users hold it: configured, started, reloaded and closed."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from rushlight.gateway.client import LocalClient
from rushlight.gateway.config.reading import Configuration
from rushlight.gateway.config.settings import Settings
from rushlight.gateway.door.edition import Edition
from rushlight.gateway.publishing import Publisher
from rushlight.gateway.results.local_files import LocalFiles
from rushlight.gateway.watching import changes
from rushlight.policies.caller import Caller, local_user
from rushlight.policies.hook import Hook

logger = logging.getLogger("rushlight")

_FIXED_AT_START = ("mode", "app", "http", "store", "telemetry")


class Gateway:
    """Enter it with `async with`, or hand it to `serve` or `stream`.

    `sources` maps each name to a `Registry`, or to a table as in `rushlight.toml`. Further keywords are
    that file's other top-level keys, and win over `config`'s. Raises `ConfigError`.
    """

    def __init__(
        self,
        sources: Mapping[str, Any] | None = None,
        *,
        config: str | Path | None = None,
        hook: Hook | None = None,
        base_url: str | None = None,
        clock: Callable[[], float] = time.time,
        **settings: Any,
    ) -> None:
        tables = {n: t if isinstance(t, Mapping) else {"python": t} for n, t in (sources or {}).items()}
        file = Path(config).absolute() if config else None
        self._created_ns = time.time_ns()
        self.configuration = Configuration(file, settings | {"sources": tables}, base_url)
        self._publisher = publisher = Publisher(self.configuration.read(), hook, clock)
        self.warden, self.fleet, self.meaning = publisher.warden, publisher.fleet, publisher.meaning
        self.listeners = publisher.listeners
        """Called when a list of tools may have changed."""
        self.audited = True
        self.files = LocalFiles(lambda: self.settings)
        self._local_user = local_user()
        self._watching: asyncio.Task[None] | None = None

    @property
    def settings(self) -> Settings:
        return self._publisher.settings

    @property
    def warnings(self) -> list[str]:
        """About rules and pins that match nothing."""
        return self._publisher.warnings

    @property
    def local_caller(self) -> Caller:
        auth = self.settings.auth
        return replace(self._local_user, roles=frozenset(auth.local.roles)) if auth else self._local_user

    @property
    def edition(self) -> Edition:
        return self._publisher.edition

    def client(self, caller: Caller | None = None) -> LocalClient:
        """The three tools, in process, as `caller` or else the local user."""
        return LocalClient(lambda: self.edition, caller or self.local_caller, self.files)

    async def start(self, *, patient: bool = False) -> None:
        """Load the sources. Unless `patient`, remote ones that are slow join once they are ready."""
        await self._publisher.start(patient=patient, audited=self.audited)

    def watch(self) -> None:
        """From now on, reload whatever changes on disk. `serve` and `stream` do this."""

        async def follow() -> None:
            async for changed in changes(self._watched, self._created_ns):
                try:
                    self.begin_reload(changed)
                except Exception:  # The next edit may revoke a token.
                    logger.exception("A reload failed")

        self._watching = self._watching or asyncio.create_task(follow())

    def begin_reload(self, changed: Collection[Path] | None = None) -> None:
        """Apply the configuration at once, and load the sources again: all, or those of `changed` files."""
        self._publisher.adopt(self._reread(self.settings), changed)

    async def reload(self) -> None:
        """Read the configuration and every source again, and wait until the outcome is being served."""
        self.begin_reload()
        await self._publisher.caught_up()

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
        self._watching = None
        await self._publisher.close()
        self.files.remove_all()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _watched(self) -> list[Path]:
        return [*self.configuration.files(), *self.fleet.files()]

    def _reread(self, before: Settings) -> Settings:
        settings = self.configuration.read()
        for fault in self.configuration.faults:
            logger.error("%s. That part keeps its last good version.", fault.rstrip("."))
        for key in _FIXED_AT_START:
            if getattr(settings, key) != getattr(before, key):
                logger.warning("A change to %s takes effect at the next start.", key)
        return settings.model_copy(update={key: getattr(before, key) for key in _FIXED_AT_START})
