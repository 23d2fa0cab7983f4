import asyncio
import random

import pytest

from rushlight.gateway.system.byte_budget import FREE_BYTES, ByteBudget, charge, stop_reading


async def settle():
    for _ in range(5):
        await asyncio.sleep(0)


async def hold(budget, owner, size, release):
    with budget.holding(owner) as holder:
        await holder.take(size)
        await release.wait()


@pytest.mark.parametrize("seed", range(20))
async def test_every_reader_ends_and_only_one_is_ever_over_the_limit(seed):
    chance, budget, peak = random.Random(seed), ByteBudget(100), 0

    async def read(owner):
        nonlocal peak
        with budget.holding(owner) as holder:
            for _ in range(chance.randint(1, 15)):
                await holder.take(chance.randint(1, 10))
                peak = max(peak, budget.used)
                await asyncio.sleep(0)

    readers = [asyncio.create_task(read(chance.choice("abcd"))) for _ in range(40)]
    for reader in chance.sample(readers, 10):
        await asyncio.sleep(0)
        reader.cancel()
    _, stuck = await asyncio.wait(readers, timeout=30)

    assert not stuck and budget.used == 0
    assert 50 < peak <= 100 + 150


async def test_a_greedy_caller_leaves_room_for_the_next():
    budget, release = ByteBudget(100), asyncio.Event()
    holders = [asyncio.create_task(hold(budget, "greedy", 10, release)) for _ in range(30)]
    await settle()
    assert budget.used == 60

    with budget.holding("other") as other:
        await other.take(30)
        assert budget.used == 90 and not other.keeps_others_waiting

    release.set()
    await asyncio.gather(*holders)


async def test_small_bodies_never_wait_and_a_task_that_outlives_its_holder_is_let_go():
    budget, release = ByteBudget(100), asyncio.Event()
    full = asyncio.create_task(hold(budget, "a", 500, release))
    await settle()

    with budget.holding("a"):
        await charge(FREE_BYTES, FREE_BYTES)
        large = asyncio.create_task(charge(1, FREE_BYTES + 1))
        await settle()
        assert not large.done()
    await large

    assert budget.used == 500
    release.set()
    await full


@pytest.mark.parametrize("seed", range(20))
async def test_calls_with_files_all_end_at_an_upstream_with_one_worker(seed):
    chance, budget, worker, peak = random.Random(seed), ByteBudget(100), asyncio.Lock(), 0

    async def read(holder, **kind):
        nonlocal peak
        for _ in range(chance.randint(1, 6)):
            await holder.take(10, **kind)
            peak = max(peak, budget.used)
            await asyncio.sleep(0)

    async def call(owner):
        with budget.holding(owner) as holder:
            await read(holder, is_argument=True)
            async with worker:
                await read(holder)

    calls = [asyncio.create_task(call(chance.choice("ab"))) for _ in range(30)]
    _, stuck = await asyncio.wait(calls, timeout=10)

    assert not stuck and budget.used == 0
    assert peak <= 100 + 2 * 60


async def test_a_call_that_waits_for_another_reply_lets_others_read():
    budget, release = ByteBudget(100), asyncio.Event()
    release.set()
    with budget.holding("a") as retrying:
        await retrying.take(500)
        other = asyncio.create_task(hold(budget, "a", 500, release))
        await settle()
        assert not other.done()

        stop_reading()
        await settle()
        assert other.done()
