"""A running gateway: its settings, its sources, and the edition that requests are served from."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from rushlight.catalogue.ranking import Ranker
from rushlight.catalogue.registry import Catalogue
from rushlight.catalogue.sealing import Sealer
from rushlight.catalogue.vectors import Meaning
from rushlight.gateway.client import LocalClient
from rushlight.gateway.config.observing import AuditSettings
from rushlight.gateway.config.reading import Configuration
from rushlight.gateway.config.settings import Settings
from rushlight.gateway.config.table import ConfigError
from rushlight.gateway.door.admission import Admission
from rushlight.gateway.door.edition import Edition, Served
from rushlight.gateway.fleet import Fleet
from rushlight.gateway.folders import cache_folder
from rushlight.gateway.guarding import Warden
from rushlight.gateway.meaning.keeper import MeaningKeeper
from rushlight.gateway.observing.observer import Observer
from rushlight.gateway.results.local_files import LocalFiles
from rushlight.gateway.store.opening import open_store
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
        self.settings = self.configuration.read()
        self.warden = Warden(self.settings, hook)
        self.warnings: list[str] = []
        """About rules and pins that match nothing."""
        self.audited = True
        self._local_user = local_user()
        self.fleet = Fleet(cache_folder(), self._sources_changed)
        self.meaning = MeaningKeeper(cache_folder(), self._vectors_ready)
        self.files = LocalFiles(lambda: self.settings)
        self.listeners: list[Callable[[], None]] = []
        """Called when a list of tools may have changed."""
        self._clock = clock
        self._random_key = os.urandom(32)
        self._store = open_store(lambda: self.settings, clock)
        self._admission = Admission(self._store, clock)
        self._observer = Observer(None)
        self._edition: Edition | None = None
        self._publishing: asyncio.Task[bool] | None = None
        self._watching: asyncio.Task[None] | None = None
        self._settling: asyncio.Task[None] | None = None
        self._outdated = False

    @property
    def local_caller(self) -> Caller:
        auth = self.settings.auth
        return replace(self._local_user, roles=frozenset(auth.local.roles)) if auth else self._local_user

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
        self._observer = self._observe()
        self.fleet.configure(self.settings.sources, self.settings.limits, patient)
        await self.fleet.settled(None if patient else self.settings.limits.startup_seconds)
        await self._publish()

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
        before = self.settings
        self.settings = self._reread(before)
        self.warden.adopt(self.settings)
        try:
            self._observer = self._observe()  # Also opens an audit file that has been rotated.
        except ConfigError as error:
            logger.error("%s. The audit log stays where it was.", error)
        if self.settings != before:
            # A new rule must not wait for a large document or a slow server.
            self._swap(self.edition.served, self.edition.catalogue, self.edition.rankers)
        else:
            self.edition.observer = self._observer
        self.fleet.configure(self.settings.sources, self.settings.limits, changed=changed)
        if (self.settings.search, self.settings.policy) != (before.search, before.policy):
            if self._settling:
                self._settling.cancel()
            self._settling = asyncio.create_task(self._settle())

    async def reload(self) -> None:
        """Read the configuration and every source again, and wait until the outcome is being served."""
        self.begin_reload()
        await self.fleet.settled(None)
        while pending := [task for task in (self._settling, self._publishing) if task and not task.done()]:
            await asyncio.wait(pending)

    async def close(self) -> None:
        for task in (self._watching, self._settling, self._publishing):
            if task:
                task.cancel()
        self._edition, self._watching = None, None
        self.meaning.stop()
        await self.fleet.close()
        await self._store.close()
        self.files.remove_all()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _observe(self) -> Observer:
        """A service that has callers keeps an audit log unless it is told not to."""
        auth = self.settings.auth
        by_default = AuditSettings() if auth and auth.guards_http else None
        return Observer(self.settings.audit or by_default if self.audited else None)

    async def _settle(self) -> None:
        """Once the sources that were edited along with the rules are being served, the old rules can go."""
        await self.fleet.settled(None)
        self._sources_changed()
        assert self._publishing
        if await asyncio.shield(self._publishing):
            self.warden.settle()
            self._swap(self.edition.served, self.edition.catalogue, self.edition.rankers)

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

    def _sources_changed(self) -> None:
        self._outdated = True
        if self._edition and (self._publishing is None or self._publishing.done()):
            self._publishing = asyncio.create_task(self._republish())

    async def _republish(self) -> bool:
        try:
            await self._publish()
        except Exception:
            logger.exception("The new catalogue cannot be served, so the last one stays")
            return False
        return True

    async def _publish(self) -> None:
        self._outdated = True
        while self._outdated:
            self._outdated = False
            serving = [member.serving for member in self.fleet.members.values() if member.serving]
            offered = {source.name: Served(source.settings, listing) for source, listing in serving}
            served = self.warden.vetted(self._edition.served if self._edition else {}, offered)
            sections = [part.listing.section for part in served.values()]
            catalogue = await asyncio.to_thread(Catalogue.indexed, sections)
            await self._review(catalogue)
            meaning = await self.meaning.prepare(catalogue, self.settings.search.model)
            self._swap(served, catalogue, _rankers(catalogue, meaning))

    async def _review(self, catalogue: Catalogue) -> None:
        warnings = await asyncio.to_thread(self.warden.idle_patterns, catalogue)
        for warning in warnings:
            if warning not in self.warnings:
                logger.warning("%s.", warning)
        self.warnings = warnings

    def _swap(self, served: Mapping[str, Served], catalogue: Catalogue, rankers: list[Ranker]) -> None:
        settings = self.settings
        keys = [key.reveal().encode() for key in settings.cursors.keys] or [self._random_key]
        guard, sealer = self.warden.guard(), Sealer(keys, self._clock)
        self._edition = Edition(
            settings, served, catalogue, rankers, guard, sealer, self._store, self._admission, self._observer
        )
        for listener in self.listeners:
            listener()

    def _vectors_ready(self, catalogue: Catalogue, meaning: Meaning) -> None:
        if self._edition and self._edition.catalogue is catalogue:
            self._edition = replace(self._edition, rankers=_rankers(catalogue, meaning))


def _rankers(catalogue: Catalogue, meaning: Meaning | None) -> list[Ranker]:
    """The best first. The other stays for the chains of pages that began with it."""
    return [Ranker(catalogue, meaning), Ranker(catalogue)] if meaning else [Ranker(catalogue)]
