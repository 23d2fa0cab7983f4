"""A gateway in this process, behind the same face as a client of a server."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from benchmarks.rpc import Tools
from rushlight.gateway import Gateway


class Library(Tools):
    def __init__(self, runner: asyncio.Runner, gateway: Gateway) -> None:
        self._runner, self._client = runner, gateway.client()

    def timed(self, name: str, arguments: Mapping[str, Any]) -> tuple[float, Mapping[str, Any]]:
        async def inside_the_loop() -> tuple[float, Mapping[str, Any]]:
            began = time.perf_counter()
            reply = await self._client.tool(name, dict(arguments))
            return time.perf_counter() - began, reply.result

        return self._runner.run(inside_the_loop())


@contextmanager
def in_process(gateway: Gateway) -> Iterator[Library]:
    with asyncio.Runner() as runner:
        runner.run(gateway.start())
        try:
            yield Library(runner, gateway)
        finally:
            runner.run(gateway.close())
