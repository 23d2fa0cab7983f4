"""An MCP server as a source. Its last list of tools is cached, so that it need not start until called."""

import asyncio
from functools import partial
from typing import Any

import msgspec

from rushlight.catalogue.operation import Operation
from rushlight.catalogue.section import build_section
from rushlight.gateway.cache import Cache, cache_key
from rushlight.gateway.secrets import mask
from rushlight.gateway.sources.base import Definition, Environment, Listing, Source, SourceError
from rushlight.gateway.sources.mcp import tools
from rushlight.gateway.sources.mcp.link import Broken, Refused
from rushlight.gateway.sources.mcp.relay import Relay
from rushlight.gateway.sources.mcp.results import credentials, masked
from rushlight.gateway.sources.mcp.settings import McpSettings
from rushlight.gateway.sources.mcp.supervisor import Supervisor

_SETTLE_SECONDS = 0.2  # A burst of changes asks for one new list.


def sources(name: str, settings: McpSettings, environment: Environment) -> list[Source]:
    return [McpSource(name, settings, environment)]


class McpSource(Source):
    settings: McpSettings

    def __init__(self, name: str, settings: McpSettings, environment: Environment) -> None:
        super().__init__(name, settings, environment)
        self._supervisor = Supervisor(name, settings, environment.limits, self._on_change)
        self._relay = Relay(name, settings, self._supervisor, environment.limits.approval_seconds)
        self._cache = Cache(environment.cache_folder / "upstreams")
        self._cache_will_do = not environment.patient
        self._last: tuple[bytes, Listing] | None = None
        self._settling: asyncio.TimerHandle | None = None

    @property
    def remote(self) -> bool:
        return True

    async def load(self) -> Listing:
        settings = self.settings
        # Other credentials may bring other tools. Only a digest of them is kept.
        given = {name: value.reveal() for name, value in (settings.env | settings.headers).items()}
        target = settings.mcp if isinstance(settings.mcp, str) else " \0".join(settings.mcp)
        key = cache_key(self.name, str(target), str(settings.cwd), given)
        if self._cache_will_do and (cached := await asyncio.to_thread(self._cache.read, key)):
            packed = cached[0]
        else:
            packed = msgspec.json.encode(await self._read_tools())
            if not self._last or self._last[0] != packed:
                await asyncio.to_thread(self._cache.write, key, packed)
        if not self._last or self._last[0] != packed:
            self._last = packed, await asyncio.to_thread(self._listing, packed)
        return self._last[1]

    async def close(self) -> None:
        self._relay.close()
        await self._supervisor.close()
        if self._settling:
            self._settling.cancel()

    async def _read_tools(self) -> tuple[list[Any], str | None]:
        self._cache_will_do = False
        secrets, seconds = credentials(self.settings), self.settings.start_seconds
        try:
            connection = await self._supervisor.connection(None, {}, for_call=False)
        except Broken as error:
            raise SourceError(mask(str(error), secrets)) from None
        try:
            async with asyncio.timeout(seconds):
                listed, warning = await tools.read_tools(connection, self.environment.limits.document_bytes)
            return masked(listed, secrets), warning
        except TimeoutError:
            reason = f"it did not list its tools within {seconds:g} s (start_seconds)"
        except (Broken, Refused) as error:
            reason = f"cannot list its tools: {error}"
        raise SourceError(mask(reason, secrets) + connection.link.last_words())

    def _on_change(self) -> None:
        def settled() -> None:
            self._settling = None
            self.environment.changed(self)

        self._cache_will_do = False
        self._settling = self._settling or asyncio.get_running_loop().call_later(_SETTLE_SECONDS, settled)

    def _listing(self, packed: bytes) -> Listing:
        listed, warning = msgspec.json.decode(packed)
        usable, skipped = tools.sort_out(listed)

        def define(operation: Operation) -> Definition:
            tool = usable[operation.position]
            schema, returns = tools.input_schema(tool), tool.get("outputSchema")
            handler = partial(self._relay.call, tool["name"], schema, operation.read_only)
            described = (lambda: returns) if isinstance(returns, dict) else None
            return Definition(tools.description(tool), schema, handler, described)

        entries = [tools.entry(tool, trusted=self.settings.trust_annotations) for tool in usable]
        section = build_section(self.name, entries, self.settings.curation(self.name))
        return Listing(section, define, skipped, warning)
