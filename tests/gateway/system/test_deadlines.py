"""Deadlines behave as `asyncio.timeout` does, though they share one timer."""

import asyncio

import pytest
import uvloop

from rushlight.gateway.system.deadlines import Deadline, alarms


async def outcome(deadline_seconds, release):
    try:
        with Deadline(deadline_seconds):
            await release.wait()
    except TimeoutError:
        return "late"
    return "done"


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
def test_each_ends_its_own_block_whatever_the_order(run):
    async def main():
        release = asyncio.Event()
        tasks = [asyncio.create_task(outcome(seconds, release)) for seconds in (60, 0.03, 0.01, 60, 0.02, 0)]
        await asyncio.wait([tasks[n] for n in (1, 2, 4, 5)])
        release.set()
        return await asyncio.gather(*tasks), len(alarms())

    assert run(main()) == (["done", "late", "late", "done", "late", "late"], 0)


async def test_one_that_was_left_in_time_cancels_nothing_later():
    with Deadline(0.001) as left:
        pass
    left.end_by(0)

    assert await outcome(0.01, asyncio.Event()) == "late"
    assert not left.expired and not asyncio.current_task().cancelling()


async def test_it_can_be_brought_forward_but_not_put_back():
    with pytest.raises(TimeoutError), Deadline() as deadline:
        deadline.end_by(0)
        deadline.end_by(asyncio.get_running_loop().time() + 3_600)
        await asyncio.Event().wait()


async def test_an_outer_one_is_not_taken_for_the_inner():
    with pytest.raises(TimeoutError), Deadline(0) as outer:
        await outcome(0, asyncio.Event())
        pytest.fail("the inner block swallowed the outer deadline")

    assert outer.expired


async def test_a_cancellation_from_elsewhere_stays_one():
    async def cancelled_as_it_expires():
        with Deadline(0):
            try:
                await asyncio.Event().wait()
            finally:
                asyncio.current_task().cancel()

    with pytest.raises(asyncio.CancelledError):
        await asyncio.create_task(cancelled_as_it_expires())
