"""An OpenAPI document, or an ASGI app, as a source."""

import asyncio
import os
from collections.abc import Awaitable, Collection
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from rushlight.catalogue.operation import Operation
from rushlight.gateway.calls import Call, Result
from rushlight.gateway.errors import SourceError
from rushlight.gateway.sources.base import Environment, LoadedSource, Review, Skipped, Source
from rushlight.gateway.sources.http.endpoint import Endpoint
from rushlight.gateway.sources.http.urls import public_url
from rushlight.gateway.sources.openapi.definitions import DefinitionBuilder
from rushlight.gateway.sources.openapi.document.compiled import APP_DOCUMENT, Job
from rushlight.gateway.sources.openapi.folder import find_documents
from rushlight.gateway.sources.openapi.loader import Compiled, Fetched, Loader
from rushlight.gateway.sources.openapi.locations import is_url
from rushlight.gateway.sources.openapi.settings import OpenApiSettings
from rushlight.gateway.system.cache import Cache, cache_key

if TYPE_CHECKING:
    from rushlight.gateway.sources.credentials.connections import Connections
    from rushlight.gateway.sources.openapi.fetching import OpenApiClient

REFRESH_SECONDS = 300


def sources(name: str, settings: OpenApiSettings, environment: Environment) -> list[Source]:
    """A folder gives one for each document, named after its path. Raises `SourceError` if it has none."""
    place = settings.openapi
    if not (isinstance(place, Path) and place.is_dir()):
        return [OpenApiSource(name, settings, environment, place)]
    if not (documents := find_documents(place, environment.limits.document_bytes)):
        raise SourceError(f"there is no OpenAPI document in {place}")
    return [OpenApiSource(found, settings, environment, path) for found, path in documents.items()]


class OpenApiSource(Source):
    """`place` is None for an app's own document. A fetched one falls back to its last good copy."""

    settings: OpenApiSettings

    def __init__(
        self, name: str, settings: OpenApiSettings, environment: Environment, place: Path | str | None
    ) -> None:
        super().__init__(name, settings, environment)
        self._url = place if isinstance(place, str) else None
        self._location = (
            public_url(self._url) if self._url else os.path.abspath(place) if place else APP_DOCUMENT
        )
        limits = environment.limits
        job = Job(
            name,
            self._location,
            settings.allow_references,
            settings.curation(name),
            limits.document_bytes,
            limits.document_depth,
        )
        self._loader = Loader(job, environment.cache_folder / "documents")
        self._last: tuple[Compiled, LoadedSource] | None = None

    @property
    def remote(self) -> bool:
        return bool(self._url) or any(map(is_url, self.settings.allow_references))

    @property
    def refresh_seconds(self) -> float | None:
        return self.settings.refresh_seconds or (REFRESH_SECONDS if self.remote else None)

    def files(self) -> Collection[Path]:
        return list(map(Path, self._loader.files))

    async def load(self) -> LoadedSource:
        try:
            compiled, problem = await self._load_remote() if self.remote else await self._load_local()
        except SourceError as error:
            named = self._location == APP_DOCUMENT or self._location in str(error)
            message = str(error) if named else f"{self._location}: {error}"
            raise SourceError(message.encode(errors="backslashreplace").decode()) from None
        warning = problem
        if compiled.serverless and not (warning or self.settings.base_url or self.settings.asgi):
            warning = f"{compiled.serverless:,} of its operations name no server, so it needs a base_url"
        if self._last is None or self._last[0] is not compiled or self._last[1].warning != warning:
            define = DefinitionBuilder(compiled.body, compiled.contents, self.settings, self._call)
            skipped = [Skipped(*skip) for skip in compiled.skipped]
            review = partial(self._review, define, compiled.index.operations, compiled.index.excluded)
            loaded = LoadedSource(compiled.index, define, skipped, warning, bool(problem), review)
            self._last = compiled, loaded
        return self._last[1]

    async def close(self) -> None:
        if "_client" in self.__dict__:
            await self._client.close()
            if self._connections:
                await self._connections.close()

    def _review(
        self, define: DefinitionBuilder, operations: list[Operation], excluded: list[Operation]
    ) -> Review:
        from rushlight.gateway.sources.openapi.review import idle_multi_segment, review

        found = review(self.name, self.settings, define.compiled(operations))
        found.notes += define.relaxations(operations)
        found.warnings += idle_multi_segment(self.settings, define.multi_segment(operations + excluded))
        return found

    async def _load_local(self) -> tuple[Compiled, None]:
        return (await self._loader.load(self._fetch))[0], None

    async def _load_remote(self) -> tuple[Compiled, str | None]:
        """The document, and why it is not as it should be. The last good copy fills any gap."""
        copies = Cache(self.environment.cache_folder / "copies")
        key = cache_key(self.name, self._url or self._location)
        stored = await asyncio.to_thread(copies.read, key)
        copy: Fetched = msgspec.msgpack.decode(stored[0]) if stored else {}
        # With a copy at hand, a server that hangs must not make the source miss the start.
        hurried = copy and self._last is None and not self.environment.wait_for_all
        seconds = self.environment.limits.startup_seconds / 2 if hurried else None

        async def from_copy(url: str) -> bytes | str:
            return bytes(copy[url]) if url in copy else f"cannot fetch {public_url(url)}"

        answers: dict[str, bytes | str] = {}
        failures: dict[str, str] = {}

        async def fetch(url: str) -> bytes | str:
            if url not in answers:
                answers[url] = await self._fetch(url, seconds)
            if isinstance(data := answers[url], str):
                failures[url] = data
            return await from_copy(url) if url in failures and url in copy else data

        try:
            compiled, fetched = await self._loader.load(fetch)
            while spoiled := (compiled.unreadable.keys() & copy.keys()) - failures.keys():
                failures.update({url: compiled.unreadable[url] for url in spoiled})
                compiled, fetched = await self._loader.load(fetch)
        except SourceError as error:
            if self._location not in copy:
                raise
            return (await self._loader.load(from_copy))[0], f"{error}; serving the last good copy"
        readable = (url for url in fetched if url not in compiled.unreadable)
        good = {url: fetched[url] for url in readable if isinstance(fetched[url], bytes)}
        if good != copy:
            await asyncio.to_thread(copies.write, key, msgspec.msgpack.encode(good))
        if url := next((url for url in fetched if url in failures), None):
            return compiled, f"{failures[url]}; serving the last good copy" if url in copy else failures[url]
        return compiled, None

    async def _fetch(self, url: str, seconds: float | None = None) -> bytes | str:
        max_bytes = self.environment.limits.document_bytes
        try:
            return await self._client.fetch(self._url if url == self._location else url, max_bytes, seconds)
        except SourceError as error:
            return str(error)

    def _call(self, endpoint: Endpoint, call: Call) -> Awaitable[Result]:
        return self._client.call(endpoint, call)

    @cached_property
    def _client(self) -> "OpenApiClient":
        from rushlight.gateway.sources.openapi.fetching import OpenApiClient

        return OpenApiClient(self.name, self.settings, self.environment.limits, self._connections)

    @cached_property
    def _connections(self) -> "Connections | None":
        from rushlight.gateway.sources.credentials.connections import connections_for

        return connections_for(self.name, self.settings, self.environment.vault)
