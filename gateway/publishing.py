"""Turns settings and loaded sources into editions, and holds the one that requests are served from."""

import asyncio
import logging
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path

from rushlight.catalogue.ranking import Ranker
from rushlight.catalogue.registry import Catalogue
from rushlight.catalogue.sealing import Sealer
from rushlight.catalogue.vectors import Meaning
from rushlight.gateway.config.observing import AuditSettings
from rushlight.gateway.config.settings import Settings
from rushlight.gateway.config.table import ConfigError
from rushlight.gateway.door.admission import Admission
from rushlight.gateway.door.edition import Edition, Served
from rushlight.gateway.fleet import Fleet
from rushlight.gateway.folders import cache_folder
from rushlight.gateway.guarding import Warden
from rushlight.gateway.meaning.keeper import MeaningKeeper
from rushlight.gateway.observing.observer import Observer
from rushlight.gateway.store.opening import open_store
from rushlight.policies.hook import Hook

logger = logging.getLogger("rushlight")


class Publisher:
    """Raises `ConfigError`."""

    def __init__(self, settings: Settings, hook: Hook | None, clock: Callable[[], float]) -> None:
        self.settings = settings
        self.warden = Warden(settings, hook)
        self.warnings: list[str] = []
        self.fleet = Fleet(cache_folder(), self._sources_changed)
        self.meaning = MeaningKeeper(cache_folder(), self._vectors_ready)
        self.listeners: list[Callable[[], None]] = []
        self._clock = clock
        self._random_key = os.urandom(32)
        self._store = open_store(lambda: self.settings, clock)
        self._admission = Admission(self._store, clock)
        self._audited = True
        self._observer = Observer(None)
        self._edition: Edition | None = None
        self._publishing: asyncio.Task[bool] | None = None
        self._settling: asyncio.Task[None] | None = None
        self._outdated = False

    @property
    def edition(self) -> Edition:
        if self._edition is None:
            raise RuntimeError("This Gateway has not been started: enter it with `async with`.")
        return self._edition

    async def start(self, *, patient: bool, audited: bool) -> None:
        self._audited = audited
        self._observer = self._observe()
        self.fleet.configure(self.settings.sources, self.settings.limits, patient)
        await self.fleet.settled(None if patient else self.settings.limits.startup_seconds)
        await self._publish()

    def adopt(self, settings: Settings, changed: Collection[Path] | None) -> None:
        """Serve under `settings` at once. The sources that load again follow in a later edition."""
        before, self.settings = self.settings, settings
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

    async def caught_up(self) -> None:
        """Wait until all that has been adopted is being served."""
        await self.fleet.settled(None)
        while pending := [task for task in (self._settling, self._publishing) if task and not task.done()]:
            await asyncio.wait(pending)

    async def close(self) -> None:
        for task in (self._settling, self._publishing):
            if task:
                task.cancel()
        self._edition = None
        self.meaning.stop()
        await self.fleet.close()
        await self._store.close()

    def _observe(self) -> Observer:
        """A service that has callers keeps an audit log unless it is told not to."""
        auth = self.settings.auth
        by_default = AuditSettings() if auth and auth.guards_http else None
        return Observer(self.settings.audit or by_default if self._audited else None)

    async def _settle(self) -> None:
        """Once the sources that were edited along with the rules are being served, the old rules can go."""
        await self.fleet.settled(None)
        self._sources_changed()
        assert self._publishing
        if await asyncio.shield(self._publishing):
            self.warden.settle(name for name, member in self.fleet.members.items() if member.error)
            self._swap(self.edition.served, self.edition.catalogue, self.edition.rankers)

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
        self.warden.release(self._edition.served if self._edition else {}, served)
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
