"""Clients that stall, on a real server."""

import asyncio
import os
import socket
from contextlib import asynccontextmanager
from types import SimpleNamespace

import httpx2
import pytest

from rushlight.gateway import Blob, Registry
from rushlight.gateway.server.http import transfer
from rushlight.gateway.server.http.app import HttpApp
from rushlight.gateway.server.listener import listen, url_of
from rushlight.gateway.server.loopback_server import LoopbackServer
from rushlight.gateway.tools.files.signed_urls import PART_BYTES
from support.calling import call, value
from support.gateways import eventually

pytestmark = pytest.mark.slow

registry = Registry()


@registry.operation
async def mirror(file: Blob) -> Blob:
    return Blob(file.data[::-1])


@pytest.fixture
async def served(started):
    gateway = await started({"own": registry}, limits={"in_flight_bytes": 1_000_000})
    with listen("127.0.0.1", 0) as listener:
        app = HttpApp(gateway, url_of(listener))
        server, url = LoopbackServer(app), f"{url_of(listener)}/mcp"

        async def serve():
            async with app.running():
                await server.serve([listener])

        serving = asyncio.create_task(serve())
        yield SimpleNamespace(url=url, budget=gateway.snapshot.budget)
        server.should_exit = True
        await serving


@asynccontextmanager
async def begun(method, url, length=0, body=b""):
    """A request that is sent as far as `body`. Gives the reader of its response."""
    url = httpx2.URL(url)
    connection = socket.create_connection((url.host, url.port))
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65_536)
    reader, writer = await asyncio.open_connection(sock=connection)
    head = f"{method} {url.path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
    writer.write(head.encode() + body)
    try:
        yield reader
    finally:
        writer.transport.abort()


def mirrored(url, data):
    """Uploads `data`, and gives the link to its mirror image."""
    upload = value(call(url, "upload"))
    assert httpx2.put(upload["url"], content=data, timeout=60).status_code == 201
    return call(url, "own_mirror", {"file": upload["handle"]})["content"][0]["uri"]


async def test_files_that_together_exceed_the_budget_all_arrive_whole(served):
    files = [os.urandom(size) for size in (PART_BYTES, 8 * PART_BYTES, 8 * PART_BYTES + 1, 3_000_000)]

    def round_trip(data):
        return httpx2.get(mirrored(served.url, data), timeout=60).content[::-1] == data

    assert all(await asyncio.gather(*(asyncio.to_thread(round_trip, data) for data in files)))
    await asyncio.to_thread(eventually, lambda: served.budget.used == 0)


async def test_a_stalled_upload_gives_way_to_one_that_waits(served, monkeypatch):
    monkeypatch.setattr(transfer, "_STALL_SECONDS", 600)
    monkeypatch.setattr(transfer, "_CROWDED_STALL_SECONDS", 0.5)
    upload = value(await asyncio.to_thread(call, served.url, "upload"))

    async with begun("PUT", upload["url"], 2_000_001, bytes(2_000_000)) as stalled:
        await asyncio.to_thread(eventually, lambda: served.budget.used > 1_500_000)
        await asyncio.to_thread(mirrored, served.url, bytes(500_000))

        assert (await stalled.read()).startswith(b"HTTP/1.1 408")


async def test_a_stalled_request_or_download_is_ended(served, monkeypatch):
    link = await asyncio.to_thread(mirrored, served.url, bytes(30_000_000))
    monkeypatch.setattr(transfer, "_STALL_SECONDS", 0.5)
    monkeypatch.setattr(transfer, "_CROWDED_STALL_SECONDS", 0.5)

    async with begun("POST", served.url, 300_001, bytes(300_000)) as stalled:
        assert (await stalled.read()).startswith(b"HTTP/1.1 408")

    async with begun("GET", link) as stalled:
        await asyncio.to_thread(eventually, lambda: served.budget.used == 2 * PART_BYTES)
        await asyncio.to_thread(eventually, lambda: served.budget.used == 0)
        received = await stalled.read()

    assert b"content-length: 30000000" in received and len(received) < 30_000_000
