"""Keeps the configured sources loaded. One that is slow or broken costs only itself."""

import asyncio
import logging
from collections.abc import Callable, Collection, Coroutine, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rushlight.gateway.config.limits import Limits
from rushlight.gateway.sources.backoff import retry_seconds
from rushlight.gateway.sources.base import Environment, Listing, Source, SourceError
from rushlight.gateway.sources.kinds import make_sources
from rushlight.gateway.sources.settings import SourceSettings

logger = logging.getLogger("rushlight")


@dataclass(eq=False)
class Member:
    """One source's standing."""

    table: str
    """The `[sources.NAME]` that it comes from; a folder's documents share one."""
    source: Source
    serving: tuple[Source, Listing] | None = None
    """The last good version, which may come from earlier settings."""
    error: str | None = None
    loading: asyncio.Task[None] | None = None
    timer: asyncio.TimerHandle | None = None
    outdated: bool = False
    failures: int = 0


class Fleet:
    def __init__(self, cache_folder: Path, changed: Callable[[], None]) -> None:
        self.members: dict[str, Member] = {}
        self.broken_tables: dict[str, str] = {}
        self._cache_folder = cache_folder
        self._changed = changed
        self._tasks: set[asyncio.Task[None]] = set()
        self._retired: set[Source] = set()
        self._surveyed: list[Path] = []

    def configure(
        self,
        tables: Mapping[str, SourceSettings],
        limits: Limits,
        patient: bool = False,
        changed: Collection[Path] | None = None,
    ) -> None:
        """Start loading the sources of `tables`, and let the others go.

        With `changed`, a source that stays as it was is loaded again only if it reads one of those files.
        """
        environment = Environment(limits, self._cache_folder, self.refresh, patient)
        before, self.members, self.broken_tables = self.members, {}, {}
        self._surveyed = [path for settings in tables.values() for path in settings.surveyed()]
        for table, settings in tables.items():
            try:
                sources = make_sources(table, settings, environment)
            except SourceError as error:
                logger.error("Source %s: %s", table, error)
                self.broken_tables[table] = str(error)
                self.members |= {n: before.pop(n) for n, m in list(before.items()) if m.table == table}
                continue
            for source in sources:
                if source.name in self.members or (source.name != table and source.name in tables):
                    self.broken_tables[table] = f"another source is already named {source.name}"
                    logger.error("Source %s: %s", table, self.broken_tables[table])
                else:
                    self._enlist(table, source, before.pop(source.name, None), changed)
        for member in before.values():
            self._dismiss(member)
            if member.serving:
                self._retire(member.serving[0])
                self._changed()

    def files(self) -> list[Path]:
        """What to watch: the files that sources read, and the folders in which more may appear."""
        return [
            *self._surveyed,
            *(path for member in self.members.values() for path in member.source.files()),
        ]

    def _enlist(
        self, table: str, source: Source, member: Member | None, changed: Collection[Path] | None
    ) -> None:
        if member is None:
            member = Member(table, source)
        elif (member.source.settings, member.source.environment) != (source.settings, source.environment):
            self._dismiss(member)
            member = Member(table, source, member.serving)
        self.members[source.name] = member
        if (
            member.source is source
            or changed is None
            or any(path in changed for path in member.source.files())
        ):
            self.refresh(member.source)

    def refresh(self, source: Source) -> None:
        member = self.members.get(source.name)
        if member and member.source is source:
            member.outdated = True
            if member.loading is None:
                member.loading = self._spawn(self._keep_loading(member))

    async def settled(self, remote_seconds: float | None) -> None:
        """Wait for the loads under way: all that are local, and remote ones for `remote_seconds`."""
        loading = [(m.source.remote, m.loading) for m in self.members.values() if m.loading]
        if remote := [task for is_remote, task in loading if is_remote]:
            await asyncio.wait(remote, timeout=remote_seconds)
        if local := [task for is_remote, task in loading if not is_remote]:
            await asyncio.wait(local)

    async def _keep_loading(self, member: Member) -> None:
        while member.outdated:
            member.outdated = False
            await self._load(member)
        member.loading = None
        if member.timer:
            member.timer.cancel()
        delay = member.source.refresh_seconds
        if member.source.remote and (member.error or (member.serving and member.serving[1].stale)):
            delay = retry_seconds(member.failures)
            member.failures += 1
        else:
            member.failures = 0
        if delay:
            member.timer = asyncio.get_running_loop().call_later(delay, self.refresh, member.source)

    async def _load(self, member: Member) -> None:
        source, previous = member.source, member.serving
        try:
            listing = await source.load()
        except Exception as error:
            expected = isinstance(error, SourceError)
            reason = str(error) if expected else f"{type(error).__name__}: {error}"
            if reason != member.error:
                kept = " Its last good version stays." if previous else ""
                logger.error("Source %s: %s.%s", source.name, reason.rstrip("."), kept, exc_info=not expected)
            member.error = reason
            return
        member.error = None
        if previous and previous[1] is listing:
            return
        if listing.warning and not (previous and previous[1].warning == listing.warning):
            logger.warning("Source %s: %s", source.name, listing.warning)
        member.serving = source, listing
        if previous and previous[0] is not source:
            self._retire(previous[0])
        self._changed()

    def _dismiss(self, member: Member) -> None:
        for pending in (member.loading, member.timer):
            if pending:
                pending.cancel()
        if not member.serving or member.serving[0] is not member.source:
            self._retire(member.source)

    def _retire(self, source: Source) -> None:
        async def close_once_calls_end() -> None:
            await asyncio.sleep(source.settings.timeout_seconds or source.environment.limits.timeout_seconds)
            await source.close()
            self._retired.discard(source)

        self._retired.add(source)
        self._spawn(close_once_calls_end())

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        self.configure({}, Limits())
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.gather(*(source.close() for source in self._retired), return_exceptions=True)
        self._retired.clear()
