"""What both stores promise, and then what only the shared one does."""

import asyncio
import random
import secrets
import signal
from contextlib import AsyncExitStack

import pytest
from valkey import Valkey

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.config.settings import Settings
from rushlight.gateway.errors import ConfigError
from rushlight.gateway.store.cipher import CHUNK_BYTES
from rushlight.gateway.store.factory import open_store
from support.gateways import eventually
from support.servers import valkey_server

pytestmark = pytest.mark.external

OLD, NEW = "o" * 32, "n" * 32
TEN_KB = b"x" * 10_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with valkey_server(tmp_path_factory.mktemp("valkey")) as server:
        yield server


@pytest.fixture
def raw(server):
    with Valkey.from_url(server.url) as client:
        client.flushall()
        yield client


@pytest.fixture
async def opened(clock):
    async with AsyncExitStack() as stack:

        def open_one(url, keys=(OLD,), timeout=30, **limits):
            table = {"url": url, "timeout_seconds": timeout}
            settings = Settings(store=table, cursors={"keys": keys}, limits=limits)
            store = open_store(lambda: settings, clock)
            stack.push_async_callback(store.close)
            return store

        yield open_one


@pytest.fixture(params=["embedded", "shared"])
def url(request):
    if request.param == "embedded":
        return None
    request.getfixturevalue("raw")
    return request.getfixturevalue("server").url


async def refusal(attempt):
    with pytest.raises(ToolError) as caught:
        await attempt
    return caught.value.code


async def test_any_range_reads_like_a_slice(opened, url):
    store, chance = opened(url), random.Random(1)
    for size in (0, 1, CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 1, 3 * CHUNK_BYTES, 1_200_000, 4_100_000):
        data, key = chance.randbytes(size), f"k{size}"
        await store.keep("ana", key, data, 60)
        edges = [0, 1, size, size + 9, CHUNK_BYTES, 2 * CHUNK_BYTES, chance.randint(0, size)]
        for start in edges:
            for end in [*edges, None]:
                assert await store.read(key, start, end) == data[start:end]
    assert await store.read("absent") is None


async def test_a_caller_makes_room_among_their_own_values_and_takes_only_their_share(opened, url):
    store = opened(url, kept_bytes_per_caller=25_000, kept_bytes=35_000)
    for owner, key in [("bo", "b"), ("ana", "a1"), ("ana", "a2"), ("ana", "a3")]:
        await store.keep(owner, key, TEN_KB, 60)

    assert await refusal(store.keep("cy", "c", 2 * TEN_KB, 60)) == "too_large"
    assert await refusal(store.keep("ana", "a4", 3 * TEN_KB, 60)) == "too_large"
    held = [key for key in ("b", "a1", "a2", "a3", "a4", "c") if await store.read(key)]
    assert held == ["b", "a2", "a3"]


async def test_a_full_store_takes_room_from_whoever_is_over_their_share(opened, url):
    store = opened(url, kept_bytes=55_000)
    tickets = [await store.issue(f"small{n}", 60) for n in range(4)]
    for owner, key in [("bo", "b"), ("ana", "a1"), ("ana", "a2"), ("ana", "a3"), ("ana", "a4"), ("cy", "c")]:
        await store.keep(owner, key, TEN_KB, 60)

    assert [key for key in ("b", "a1", "a2", "a3", "a4", "c") if not await store.read(key)] == ["a1"]
    assert [await store.redeem(ticket) for ticket in tickets] == [True] * 4


async def test_a_ticket_is_redeemed_once(opened, url):
    store = opened(url)
    ticket = await store.issue("ana", 60)

    assert sum(await asyncio.gather(*(store.redeem(ticket) for _ in range(10)))) == 1
    assert not await store.redeem("never.issued")


async def test_expiry_frees_room_and_restarts_counts(opened, url, clock):
    store = opened(url, kept_bytes=15_000)
    await store.keep("cy", "lasting", b"c", 60)
    assert await store.count("n", 0.05) == 1
    await store.keep("ana", "a", TEN_KB, 0.05)

    clock.now += 1
    await asyncio.sleep(0.1)  # The server keeps its own time.

    await store.keep("bo", "b", TEN_KB, 60)
    assert (await store.read("a"), await store.read("lasting"), await store.count("n", 60)) == (None, b"c", 1)


async def test_counts_made_at_once_all_differ(opened, url):
    store = opened(url)
    assert sorted(await asyncio.gather(*(store.count("n", 60) for _ in range(40)))) == list(range(1, 41))


async def test_the_server_sees_no_names_or_content_and_keeps_nothing_for_ever(opened, server, raw):
    store = opened(server.url)
    await store.keep("ana@example.org", "k", b"the salary list", 60)
    await store.count("rate:ana@example.org", 60)

    raw.config_set("rdbcompression", "no")
    everything = b"".join(key + raw.dump(key) for key in raw.scan_iter())
    assert everything and b"ana@" not in everything and b"salary" not in everything
    assert all(0 < raw.ttl(key) <= 61 for key in raw.scan_iter())


async def test_a_page_does_not_fetch_the_whole_value(opened, server, raw):
    store = opened(server.url)
    await store.keep("ana", "k", bytes(5_000_000), 60)
    before = raw.info("stats")["total_net_output_bytes"]

    assert await store.read("k", 2_000_000, 2_020_000) == bytes(20_000)
    assert raw.info("stats")["total_net_output_bytes"] - before < 3 * CHUNK_BYTES


async def test_a_damaged_value_reads_as_gone(opened, server, raw):
    store = opened(server.url)
    await store.keep("ana", "k", secrets.token_bytes(2 * CHUNK_BYTES), 60)
    (name,) = raw.keys("*:value:*")
    whole = raw.get(name)
    first, second = whole[: len(whole) // 2], whole[len(whole) // 2 :]

    for damaged in (first, second + first, whole[:-1], b"x", first + b"x"):
        raw.set(name, damaged)
        assert await store.read("k") is None


async def test_rotation_keeps_values_readable_and_counts(opened, server, raw):
    before, during, after = (opened(server.url, keys) for keys in ([OLD], [NEW, OLD], [NEW]))
    await before.keep("ana", "old", b"1", 60)
    await during.keep("ana", "new", b"2", 60)

    assert [await during.read("old"), await after.read("old"), await after.read("new")] == [b"1", None, b"2"]
    assert [await store.count("approval", 60) for store in (before, during, before)] == [1, 2, 3]


async def test_it_recovers_when_the_server_comes_back(opened, tmp_path):
    with valkey_server(tmp_path) as first:
        store = opened(first.url)
        await store.count("n", 60)
    for attempt in (store.count("n", 60), store.read("k"), store.keep("ana", "k", b"", 60)):
        assert await refusal(attempt) == "unavailable"

    with valkey_server(tmp_path, port=first.port):
        assert await store.count("n", 60) == 1


@pytest.mark.slow
async def test_a_failover_to_a_lagging_replica_heals_and_revives_no_ticket(opened, tmp_path):
    (tmp_path / "new").mkdir()
    with (
        valkey_server(tmp_path, "--repl-diskless-sync-delay", "0") as old,
        valkey_server(tmp_path / "new", "--replicaof", "127.0.0.1", old.port) as new,
        Valkey.from_url(old.url) as primary,
        Valkey.from_url(new.url) as replica,
    ):
        eventually(lambda: replica.info("replication")["master_link_status"] == "up")
        store = opened(old.url)
        ticket = await store.issue("ana", 60)
        await asyncio.gather(*(store.read("k") for _ in range(5)))  # Leaves several connections open.
        eventually(lambda: replica.keys("*:value:*"))
        replica.replicaof("NO", "ONE")
        assert await store.redeem(ticket)

        primary.replicaof("127.0.0.1", new.port)
        pool = store._client.connection_pool
        pool.connection_kwargs["port"] = new.port  # As a name would now lead there: open connections stay.
        for connection in pool._available_connections:
            connection.port = new.port

        await store.keep("ana", "k", b"kept", 60)
        assert await store.read("k") == b"kept" and not await store.redeem(ticket)
        assert await store.redeem(await store.issue("ana", 60))


@pytest.mark.slow
async def test_a_silent_server_is_left_alone_for_a_while(opened, server, raw):
    store = opened(server.url, timeout=0.3)
    server.send_signal(signal.SIGSTOP)
    try:
        assert await refusal(store.read("k")) == "unavailable"
    finally:
        server.send_signal(signal.SIGCONT)

    assert await refusal(store.count("n", 60)) == "unavailable"
    async with asyncio.timeout(30):
        while (await asyncio.gather(store.count("n", 60), return_exceptions=True)) != [1]:
            await asyncio.sleep(0.05)


async def test_a_password_is_used_and_never_logged(opened, tmp_path, caplog):
    with valkey_server(tmp_path, "--requirepass", "the-right-one") as server:
        right, wrong = (server.url.replace("//", f"//:the-{word}-one@") for word in ("right", "wrong"))
        assert await opened(right).count("n", 60) == 1
        assert await refusal(opened(wrong).count("n", 60)) == "unavailable"
    assert "store is unavailable" in caplog.text and "the-wrong-one" not in caplog.text


async def test_mistakes_in_the_table_are_named(opened, server):
    with pytest.raises(ConfigError, match=r"cursors\.keys"):
        opened(server.url, keys=())
    with pytest.raises(ConfigError, match="option"):
        opened(f"{server.url}?colour=red")
    with pytest.raises(ValueError, match="valkey://"):
        opened(server.url.replace("valkey", "http"))
