"""Slots are shared, an answer is not a second call, and a costly check runs elsewhere."""

import asyncio

import pytest

from rushlight.catalogue.schemas.validation import Validator
from rushlight.gateway import Context, Registry
from rushlight.gateway.calls import Question
from rushlight.gateway.tools.dispatch import dispatch
from rushlight.gateway.tools.local_client import Reply
from rushlight.gateway.tools.request import RequestContext
from rushlight.gateway.tools.results import child_process
from rushlight.policies import Caller

YES = {"action": "accept", "content": {"confirm": True}}


@pytest.mark.parametrize(("names", "shares"), [(["ana", "bo", "cy", "di"], [12, 2, 1, 1]), ([None], [16])])
async def test_callers_leave_slots_for_the_next_unless_there_can_be_none(started, names, shares):
    registry, release = Registry(), asyncio.Event()

    @registry.operation
    async def wait() -> None:
        await release.wait()

    gateway = await started({"s": {"python": registry, "max_concurrent": 16}})
    clients = [gateway.client(name and Caller("test", name)) for name in names]
    for _ in range(2):  # Every slot is given back.
        release.clear()
        calls = [[asyncio.create_task(client.call("s_wait")) for _ in range(20)] for client in clients]
        assert (await calls[-1][-1]).code == "busy"
        release.set()

        assert [sum(not reply.failed for reply in await asyncio.gather(*own)) for own in calls] == shares


@pytest.fixture
def asking(started, clock):
    registry = Registry()

    @registry.operation
    async def ask(context: Context):
        form = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}
        return "done" if context.answers else Question({"sure": form}, "asked")

    return lambda **settings: started({"s": registry}, rate_limits=[{"calls": 1}], clock=clock, **settings)


@pytest.mark.parametrize("effect", ["allow", "confirm"])
async def test_an_answer_is_not_counted_as_another_call(asking, effect):
    client = (await asking(policy={"default": "allow", "rules": [{"effect": effect}]})).client()

    assert (await client.call("s_ask", ask=lambda question: YES)).texts == ["done"]
    assert (await client.call("s_ask", ask=lambda question: YES)).code == "rate_limited"


async def test_only_one_real_answer_is_free(asking):
    gateway = await asking()

    async def send(state, answers):
        context = RequestContext(gateway.local_caller, gateway.files, cannot_ask=None)
        context.state, context.answers = state, answers
        return await dispatch(gateway.snapshot, context, "call_tool", {"name": "s_ask"})

    state, answer = (await send(None, {})).state, {"sure": YES}
    attempts = [(None, answer), (state[::-1], answer), (state, {}), (state, answer), (state, answer)]

    codes = [Reply(await send(*attempt)).code for attempt in attempts]
    assert codes == ["rate_limited", "denied", "rate_limited", None, "rate_limited"]


@pytest.mark.slow
async def test_a_costly_check_is_made_in_another_process(started, monkeypatch):
    registry = Registry()
    registry.add("add", {"properties": {"all": {"items": {"type": "integer"}}}}, lambda given: "ran")
    client = (await started({"s": registry})).client()
    monkeypatch.delattr(Validator, "check")
    many = [0] * 100_000

    assert (await client.call("s_add", {"all": many})).texts == ["ran"]
    assert "all[100000]: expected integer" in (await client.call("s_add", {"all": [*many, "x"]})).texts[0]
    monkeypatch.setattr(child_process, "MAX_SECONDS", 0)
    assert "takes too long" in (await client.call("s_add", {"all": many})).texts[0]
