"""A running gateway: its settings, its sources, and the edition that requests are served from."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from rushlight.catalogue.ranking import Ranker
from rushlight.catalogue.registry import Catalogue
from rushlight.catalogue.sealing import Sealer
from rushlight.gateway.client import LocalClient
from rushlight.gateway.config.reading import Configuration
from rushlight.gateway.door.edition import Edition, Served
from rushlight.gateway.fleet import Fleet
from rushlight.gateway.folders import cache_folder
from rushlight.gateway.results.local_files import LocalFiles
from rushlight.gateway.store.embedded import EmbeddedStore
from rushlight.policies.caller import Caller, local_user
from rushlight.policies.guard import Guard
from rushlight.policies.hook import Hook
from rushlight.policies.read_only import ReadOnly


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
        self.configuration = Configuration(file, settings | {"sources": tables}, base_url)
        self.settings = self.configuration.read()
        self.local_caller = local_user()
        self.fleet = Fleet(cache_folder(), self._sources_changed)
        self.files = LocalFiles(lambda: self.settings)
        self.listeners: list[Callable[[], None]] = []
        """Called after each swap of the edition."""
        self._hook = hook
        self._clock = clock
        self._random_key = os.urandom(32)
        limits = self.settings.limits
        self._store = EmbeddedStore(limits.kept_bytes_per_caller, limits.kept_bytes, clock)
        self._edition: Edition | None = None
        self._publishing: asyncio.Task[None] | None = None
        self._outdated = False

    @property
    def edition(self) -> Edition:
        if self._edition is None:
            raise RuntimeError("This Gateway has not been started: enter it with `async with`.")
        return self._edition

    def client(self, caller: Caller | None = None) -> LocalClient:
        """The three tools, in process, as `caller` or else the local user."""
        return LocalClient(lambda: self.edition, caller or self.local_caller, self.files)

    async def start(self, *, patient: bool = False) -> None:
        """Load the sources. Unless `patient`, remote ones that are slow join once they are ready."""
        self.fleet.configure(self.settings.sources, self.settings.limits, patient)
        await self.fleet.settled(None if patient else self.settings.limits.startup_seconds)
        await self._publish()

    async def close(self) -> None:
        if self._publishing:
            self._publishing.cancel()
        await self.fleet.close()
        await self._store.close()
        self.files.remove_all()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _sources_changed(self) -> None:
        self._outdated = True
        if self._edition and (self._publishing is None or self._publishing.done()):
            self._publishing = asyncio.create_task(self._publish())

    async def _publish(self) -> None:
        self._outdated = True
        while self._outdated:
            self._outdated = False
            serving = [member.serving for member in self.fleet.members.values() if member.serving]
            served = {source.name: Served(source.settings, listing) for source, listing in serving}
            catalogue = await asyncio.to_thread(_indexed, served)
            self._swap(served, catalogue)

    def _swap(self, served: Mapping[str, Served], catalogue: Catalogue) -> None:
        settings = self.settings
        keys = [key.reveal().encode() for key in settings.cursors.keys] or [self._random_key]
        hooks: list[Hook] = [ReadOnly()] if settings.read_only else []
        guard = Guard([*hooks, self._hook] if self._hook else hooks)
        sealer = Sealer(keys, self._clock)
        self._edition = Edition(settings, served, catalogue, [Ranker(catalogue)], guard, sealer, self._store)
        for listener in self.listeners:
            listener()


def _indexed(served: Mapping[str, Served]) -> Catalogue:
    catalogue = Catalogue(part.listing.section for part in served.values())
    catalogue.keywords  # noqa: B018 - built here, so that no request waits for it
    return catalogue
