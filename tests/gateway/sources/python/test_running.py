import asyncio
import sys
import threading
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from pydantic import BaseModel, Field

from rushlight.gateway import Blob, Context, Question, Registry, Result, ToolError
from rushlight.gateway.sources.threads import Threads
from rushlight.policies.caller import Caller
from support.gateways import ERAS, WAIT_SECONDS, body, stdio_client
from support.programs import ROOT

EXAMPLE = ROOT / "examples/functions.py"


class Receipt(BaseModel):
    total: Decimal
    paid_on: date = Field(alias="paidOn")


@pytest.mark.slow
async def test_the_example_is_a_running_server():
    async with Client(StdioServerParameters(command=sys.executable, args=[str(EXAMPLE)])) as client:
        (hit,) = body(await client.call_tool("search_tools", {"query": "sales tax"}))["tools"]
        details = body(await client.call_tool("get_tool_details", {"name": hit["name"]}))
        result = await client.call_tool("call_tool", {"name": hit["name"], "arguments": {"amount": 10}})

    assert details["inputSchema"]["required"] == ["amount"] and details["returns"] == "number"
    assert body(result) == 12


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("Grüße", "Grüße"),
        (None, "null"),
        ({"n": 2**70, "nan": float("nan")}, f'{{"n":{2**70},"nan":null}}'),
        (Receipt(total=Decimal("1.10"), paidOn=date(2026, 1, 2)), '{"total":"1.10","paidOn":"2026-01-02"}'),
        (iter([1, 2]), "[1,2]"),
        (Result.of_text("as it is"), "as it is"),
    ],
)
async def test_a_returned_value_becomes_text(offer, value, text):
    def give():
        return value

    assert (await (await offer(give)).call("app_give")).texts == [text]


async def test_generators_give_arrays(offer):
    def plain():
        yield from (1, 2)

    async def awaited():
        yield 1
        yield 2

    client = await offer(plain, awaited)

    assert (await client.call("app_plain")).json == (await client.call("app_awaited")).json == [1, 2]


async def test_details_say_what_comes_back(offer):
    def receipts() -> list[Receipt] | None: ...

    assert (await (await offer(receipts)).details("app_receipts")).json["returns"] == "[{total,paidOn}]"


async def test_bytes_stay_out_of_the_text(offer):
    def export() -> list[Blob]:
        return [Blob(b"\x89PNG", "image/png"), Blob(b"%PDF\xff", "application/pdf", "march.pdf")]

    def raw() -> bytes:
        return b"\xff\x00"

    def captioned():
        return ["March", Blob(b"\x89PNG", "image/png")]

    client = await offer(export, raw, captioned)
    image, link = (await client.call("app_export")).result["content"][:2]

    assert (image["type"], image["data"]) == ("image", "iVBORw==")
    assert Path(link["uri"].removeprefix("file://")).read_bytes() == b"%PDF\xff"
    assert (await client.call("app_raw")).result["content"][0]["type"] == "resource_link"
    assert (await client.call("app_captioned")).result["content"] == [
        {"type": "text", "text": "March"},
        image,
    ]


async def test_a_tool_error_reaches_the_caller_as_it_stands(offer):
    def pay():
        raise ToolError("busy", "The till is being counted.", retryable=True, retry_after=5)

    assert (await (await offer(pay)).call("app_pay")).json == {
        "error": {
            "code": "busy",
            "message": "The till is being counted.",
            "retryable": True,
            "retry_after": 5,
        }
    }


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    "kind", [ValueError, SystemExit, StopIteration, TimeoutError, asyncio.CancelledError]
)
async def test_any_other_exception_goes_only_to_the_log(offer, caplog, kind, is_async):
    def blocking():
        raise kind("hunter2")

    async def awaited():
        blocking()

    reply = await (await offer(blocking, awaited)).call("app_awaited" if is_async else "app_blocking")

    assert reply.code == "internal" and "hunter2" not in reply.texts[0]
    assert "hunter2" in caplog.text


async def test_blocking_functions_run_side_by_side_and_know_their_callers(started):
    registry, everyone = Registry(), threading.Barrier(50)

    @registry.operation
    def meet(context: Context) -> str:
        everyone.wait(WAIT_SECONDS)
        return context.caller.subject

    gateway = await started({"app": registry})
    names = [f"user{n}" for n in range(everyone.parties)]
    replies = await asyncio.gather(*(gateway.client(Caller("test", name)).call("app_meet") for name in names))

    assert [reply.texts[0] for reply in replies] == names


async def test_a_call_past_the_last_thread_is_busy():
    threads, release = Threads(limit=1), threading.Event()
    first = asyncio.create_task(threads.run(release.wait))
    await asyncio.sleep(0)

    with pytest.raises(ToolError, match="Too many calls"):
        await threads.run(int)
    release.set()

    assert await first and await threads.run(int) == 0
    threads.close()


async def test_a_blocking_function_learns_of_its_deadline(started):
    registry, noticed = Registry(), threading.Event()

    @registry.operation
    def grind(context: Context):
        if context.seconds_left <= 0.2 and context.cancelled.wait(WAIT_SECONDS):
            context.progress(1)
            noticed.set()

    client = (await started({"app": {"python": registry, "timeout_seconds": 0.2}})).client()

    assert (await client.call("app_grind")).code == "timeout"
    assert await asyncio.to_thread(noticed.wait, WAIT_SECONDS)


async def test_a_function_asks_the_person(offer):
    def rename(context: Context):
        if not context.answers:
            return Question({"name": {"message": "New name?", "requestedSchema": {"type": "object"}}}, "s")
        return [context.answers["name"]["content"], context.state]

    client = await offer(rename)

    assert (await client.call("app_rename", ask=lambda _: {"action": "accept", "content": {}})).json == [
        {},
        "s",
    ]
    assert (await client.call("app_rename")).code == "denied"


SERVED = """
import threading
from rushlight.gateway import Context, Registry
registry, stopped = Registry(), threading.Event()
print("noise on import")

@registry.operation
def blocking(context: Context):
    print("noise")
    context.progress(1, 2, "half")

@registry.operation
async def awaited(context: Context):
    await context.progress(1, 2, "half")

@registry.operation
def endless(context: Context):
    context.progress(0)
    context.cancelled.wait()
    stopped.set()

@registry.operation
def has_stopped():
    return stopped.wait(30)
"""


@pytest.mark.slow
@pytest.mark.parametrize("era", ERAS)
async def test_progress_and_cancellation_cross_the_wire(tmp_path, era):
    (tmp_path / "served.py").write_text(SERVED)
    (tmp_path / "rushlight.toml").write_text('[sources.app]\npython = "served:registry"')
    reports = asyncio.Queue()

    async def report(*progress):
        reports.put_nowait(progress)

    async with (
        asyncio.timeout(WAIT_SECONDS),
        stdio_client("--config", tmp_path / "rushlight.toml", mode=era) as client,
    ):
        for name in ("app_blocking", "app_awaited"):
            await client.call_tool("call_tool", {"name": name}, progress_callback=report)
            assert await reports.get() == (1, 2, "half")
        call = asyncio.create_task(
            client.call_tool("call_tool", {"name": "app_endless"}, progress_callback=report)
        )
        await reports.get()
        call.cancel()
        assert body(await client.call_tool("call_tool", {"name": "app_has_stopped"})) is True
