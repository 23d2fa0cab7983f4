"""A document's compiled form: from the cache while its content is unchanged, or else compiled anew."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from rushlight.catalogue.source_index import SourceIndex
from rushlight.gateway.errors import SourceError
from rushlight.gateway.sources.openapi.document.blocks import Blocks
from rushlight.gateway.sources.openapi.document.compiled import APP_DOCUMENT, Head, Job, Span
from rushlight.gateway.sources.openapi.document.inputs import Input, digest, looks_unchanged, read_again
from rushlight.gateway.sources.openapi.document.parser import GZIP_MAGIC, JSON_START
from rushlight.gateway.sources.openapi.document.pool import POOL
from rushlight.gateway.sources.openapi.locations import is_url
from rushlight.gateway.system.cache import Cache, CachedBytes

Fetched = dict[str, Any]
"""By URL, its content as bytes, or a string that says why there is none."""
Fetch = Callable[[str], Awaitable[bytes | str]]

MAX_FETCHED = 2_000  # Files of one document. DigitalOcean's, the most scattered known, has about as many.
_AT_ONCE = 8
_SLOWER = 10  # About how much longer a byte of YAML, or of gzip, takes than one of JSON.
_decode_head = msgspec.msgpack.Decoder(Head).decode


class Compiled(msgspec.Struct):
    """A `Head`, unpacked, with its body, which stays compressed until an operation is defined."""

    inputs: list[Input]
    index: SourceIndex
    skipped: list[tuple[str, str]]
    serverless: int
    body: Blocks
    contents: Span
    unreadable: dict[str, str]


class Loader:
    """One for each document. It reads files itself, but gets every URL through the `fetch` it is given."""

    def __init__(self, job: Job, cache_folder: Path) -> None:
        self._job = msgspec.structs.replace(job, cache_folder=str(cache_folder))
        self._cache = Cache(cache_folder)
        self._compiled: Compiled | None = None
        self.files = [job.location] if _is_file(job.location) else []
        """The local files that the last load read or tried to read."""

    async def load(self, fetch: Fetch) -> tuple[Compiled, Fetched]:
        """The same object as before if nothing has changed, and what its URLs gave. Raises `SourceError`."""
        try:
            known = self._compiled or _unpacked(self._cache.read(self._job.key()))
        except UnicodeEncodeError:
            raise SourceError("its path is not valid UTF-8; rename it") from None
        locations = [given.location for given in known.inputs] if known else [self._job.location]
        fetched: Fetched = {}
        await _fetch_all([location for location in locations if not _is_file(location)], fetch, fetched)
        if not (known and await self._is_current(known, fetched)):
            known = await self._compile(fetch, fetched)
        self._compiled = known
        self.files = [given.location for given in known.inputs if _is_file(given.location)]
        # An earlier version may have referred to URLs that this one has dropped.
        return known, {
            given.location: fetched[given.location] for given in known.inputs if given.location in fetched
        }

    async def _is_current(self, known: Compiled, fetched: Fetched) -> bool:
        def look_again(given: Input) -> Input:
            if _is_file(given.location):
                return read_again(given, self._job.max_bytes)
            data = fetched[given.location]
            return Input(given.location, digest(data) if isinstance(data, bytes) else None)

        if not fetched and all(map(looks_unchanged, known.inputs)):
            return True
        now = await asyncio.to_thread(lambda: list(map(look_again, known.inputs)))
        if [given.digest for given in now] != [given.digest for given in known.inputs]:
            return False
        known.inputs = now
        return True

    async def _compile(self, fetch: Fetch, fetched: Fetched) -> Compiled:
        job = self._job
        while True:
            job = msgspec.structs.replace(job, fetched=fetched)
            outcome = await POOL.compile(job, _weight(job))
            if outcome.wanted:
                await _fetch_all(outcome.wanted, fetch, fetched)
            elif outcome.error:
                self.files = [location for location in outcome.files if _is_file(location)] or self.files
                raise SourceError(outcome.error)
            elif outcome.compiled:
                compiled = _unpacked((outcome.compiled[0], CachedBytes(outcome.compiled[1])))
                assert compiled
                return compiled
            elif compiled := _unpacked(self._cache.read(job.key())):
                return compiled
            else:  # It was deleted as soon as it was written.
                job = msgspec.structs.replace(job, cache_folder=None)


def _is_file(location: str) -> bool:
    return location != APP_DOCUMENT and not is_url(location)


def _unpacked(stored: tuple[bytes, CachedBytes] | None) -> Compiled | None:
    if stored is None:
        return None
    try:
        head = _decode_head(stored[0])
        index = SourceIndex.from_bytes(head.index)
    except (msgspec.DecodeError, ValueError):
        return None
    body = Blocks(stored[1], head.block_bounds)
    return Compiled(head.inputs, index, head.skipped, head.serverless, body, head.contents, head.unreadable)


async def _fetch_all(urls: list[str], fetch: Fetch, fetched: Fetched) -> None:
    async def work(queue: Iterable[str]) -> None:
        for url in queue:
            fetched[url] = await fetch(url)

    if len(fetched) + len(urls) > MAX_FETCHED:
        raise SourceError(f"it refers to more than {MAX_FETCHED:,} URLs")
    if urls:
        shared = iter(urls)
        await asyncio.gather(*(work(shared) for _ in range(min(len(urls), _AT_ONCE))))


def _weight(job: Job) -> int:
    """The size of JSON that would take as long to compile."""
    start = job.fetched.get(job.location, b"")
    size = sum(map(len, job.fetched.values()))
    if _is_file(job.location):
        with suppress(OSError):
            size += os.path.getsize(job.location)
        start = GZIP_MAGIC if job.location.endswith(".gz") else b"{" if job.location.endswith("json") else b""
    return size if isinstance(start, bytes) and JSON_START.match(start) else size * _SLOWER
