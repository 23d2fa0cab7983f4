"""Rate limits and concurrency limits answer at once."""

import asyncio

from rushlight.gateway import Registry
from rushlight.gateway.tools.tool_list import list_tools
from rushlight.policies import Caller

ANA, BO = Caller("test", "ana"), Caller("test", "bo")


async def test_a_rate_limit_is_for_each_caller_and_window(started, lib, clock, api):
    limits = [{"calls": 2, "seconds": 60, "methods": "GET", "each_operation": True}]
    gateway = await started({"lib": lib}, rate_limits=limits, clock=clock)
    clock.now += 15

    async def call(caller, name="lib_read0"):
        return await gateway.client(caller).call(name, {"id": "1"})

    *_, third = [await call(ANA) for _ in range(3)]

    assert {"code": "rate_limited", "retryable": True, "retry_after": 45}.items() <= third.json[
        "error"
    ].items()
    assert len(api.requests) == 2
    assert not (await call(BO)).failed and not (await call(ANA, "lib_read2")).failed
    await gateway.reload()
    assert (await call(ANA)).code == "rate_limited"
    clock.now += 45
    assert not (await call(ANA)).failed


async def test_a_full_source_is_busy_and_starves_no_other(started, lib):
    slow, entered = Registry(), asyncio.Event()

    @slow.operation
    async def hang(really: bool = True) -> None:
        entered.set()
        await asyncio.sleep(600 if really else 0)

    client = (await started({"slow": {"python": slow, "max_concurrent": 1}, "lib": lib})).client()
    first = asyncio.create_task(client.call("slow_hang"))
    await entered.wait()

    second = await client.call("slow_hang")

    assert (second.code, second.json["error"]["retryable"]) == ("busy", True)
    assert not (await client.call("lib_read0", {"id": "1"})).failed
    first.cancel()
    await asyncio.wait([first])
    assert not (await client.call("slow_hang", {"really": False})).failed


async def test_others_are_served_during_a_long_list_of_tools(started, lib):
    gateway = await started({"lib": lib})
    listing = asyncio.create_task(list_tools(gateway.snapshot, ANA, direct=True))
    await asyncio.sleep(0)

    assert not (await gateway.client(BO).details("lib_read0")).failed and not listing.done()
    assert len((await listing)[0]) == 301
