"""A person's approval, through the SDK's client in both eras."""

from decimal import Decimal

import pytest
from mcp import Client, types
from valkey import Valkey

from rushlight.gateway import Registry
from rushlight.gateway.tools import approval
from rushlight.gateway.tools.dispatch import dispatch
from rushlight.gateway.tools.local_client import Reply
from rushlight.gateway.tools.request import RequestContext
from support.documents import library, write
from support.gateways import ERAS, body, stdio_client, streaming
from support.servers import valkey_server

CALL = {"name": "lib_remove1", "arguments": {"id": "x\u202ey"}}
CONFIRM_ALL = {"default": "allow", "rules": [{"effect": "confirm"}]}
YES = {"confirm": {"action": "accept", "content": {"confirm": True}}}


@pytest.fixture
def config(tmp_path, api):
    def make(more=""):
        write(tmp_path / "lib.json", library(4))
        text = f'[sources.lib]\nopenapi = "lib.json"\nbase_url = "{api.url}"\n[policy]\ndefault = "allow"\n'
        rule = '[[policy.rules]]\neffect = "confirm"\nmethods = "DELETE"\nmessage = "This is for good."\n'
        return "--config", write(tmp_path / "rushlight.toml", text + rule + more)

    return make


class Person:
    def __init__(self, *answers):
        self.answers, self.questions = list(answers), []

    async def __call__(self, context, params):
        self.questions.append(params.message)
        return types.ElicitResult(action="accept", content={"confirm": self.answers.pop(0)})


async def refuse_then_approve(client, person, api):
    assert body(await client.call_tool("call_tool", CALL))["error"]["code"] == "declined"
    assert not api.requests
    assert body(await client.call_tool("call_tool", CALL)) == {"ok": True}
    assert len(api.requests) == 1
    assert all(part in person.questions[0] for part in ("for good", "DELETE /records1/{id}", "x\\u202ey"))


@pytest.mark.slow
@pytest.mark.parametrize("era", ERAS)
async def test_over_stdio(config, api, era):
    person = Person(False, True)
    async with stdio_client(*config(), mode=era, elicitation_callback=person) as client:
        await refuse_then_approve(client, person, api)


@pytest.mark.slow
async def test_over_stateful_http(config, api):
    with streaming(*config("[http]\nstateful = true")) as server:
        for era in ERAS:
            person = Person(False, True)
            api.requests.clear()
            async with Client(server.url, mode=era, elicitation_callback=person) as client:
                await refuse_then_approve(client, person, api)


@pytest.mark.slow
async def test_a_client_that_cannot_ask_is_told_why(config, api):
    with streaming(*config()) as server:
        for era, ask, reason in (("legacy", Person(True), "stateful = true"), ("auto", None, "elicitation")):
            async with Client(server.url, mode=era, elicitation_callback=ask) as client:
                error = body(await client.call_tool("call_tool", CALL))["error"]

                assert error["code"] == "denied" and reason in error["message"] and not api.requests


async def test_an_approval_does_not_work_where_it_was_not_asked_for(started, lib, api):
    """Another replica, or this one after a restart, could not tell that it had been spent."""
    policy = {"default": "allow", "rules": [{"effect": "confirm"}]}
    one, other = [await started({"lib": lib}, policy=policy, cursors={"keys": ["k" * 40]}) for _ in range(2)]
    context = RequestContext(one.local_caller, one.files, cannot_ask=None)
    context.state = (await dispatch(one.snapshot, context, "call_tool", CALL)).state
    context.answers = {"confirm": {"action": "accept", "content": {"confirm": True}}}

    replies = [
        await dispatch(gateway.snapshot, context, "call_tool", CALL) for gateway in (other, other, one, one)
    ]

    assert [bool(reply.get("isError")) for reply in replies] == [True, True, False, True]
    assert len(api.requests) == 1


@pytest.mark.external
async def test_an_approval_stays_spent_when_the_store_comes_back_with_older_data(started, lib, api, tmp_path):
    with valkey_server(tmp_path) as first, Valkey.from_url(first.url) as raw:
        shared = {"store": {"url": first.url}, "cursors": {"keys": ["k" * 40]}}
        gateway = await started({"lib": lib}, policy=CONFIRM_ALL, **shared)
        context = RequestContext(gateway.local_caller, gateway.files, cannot_ask=None)
        context.state = (await dispatch(gateway.snapshot, context, "call_tool", CALL)).state
        context.answers = YES
        raw.save()
        assert not Reply(await dispatch(gateway.snapshot, context, "call_tool", CALL)).failed
        first.kill()

    with valkey_server(tmp_path, port=first.port), Valkey.from_url(first.url) as raw:
        assert raw.keys("*:value:*")
        replies = [Reply(await dispatch(gateway.snapshot, context, "call_tool", CALL)) for _ in range(2)]

    assert replies[-1].code == "denied" and len(api.requests) == 1


@pytest.fixture
async def paying(started):
    """Sends one amount to an operation that needs approval."""
    registry = Registry()
    registry.add("pay", {"properties": {"amount": {}}}, lambda given: "paid")
    gateway = await started({"s": registry}, policy=CONFIRM_ALL)

    def pay(amount, state=None):
        context = RequestContext(
            gateway.local_caller, gateway.files, cannot_ask=None, state=state, answers=YES
        )
        return dispatch(gateway.snapshot, context, "call_tool", {"name": "s_pay", "amount": amount})

    return pay


async def test_an_approval_shows_and_binds_every_digit(paying):
    digits = "1.000000000000000001"
    question = await paying(Decimal(digits))

    assert f'"amount": {digits}\n' in question.asks["confirm"]["message"]
    for other in (1.0, digits, Decimal(digits + "1")):
        assert Reply(await paying(other, question.state)).code == "denied"
    assert Reply(await paying(Decimal(digits), question.state)).texts == ["paid"]


@pytest.mark.parametrize("amount", ["a" * 100_000, [[[[0] * 5_000]]]], ids=["long", "long once indented"])
async def test_a_text_too_long_to_show_is_never_built(paying, monkeypatch, amount):
    monkeypatch.delattr(approval, "visible")

    assert "too long to show" in Reply(await paying(amount)).texts[0]
