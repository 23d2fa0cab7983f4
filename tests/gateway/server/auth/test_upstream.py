"""What an API learns of the caller."""

import asyncio
from functools import partial
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from pydantic import ValidationError

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.sources.caller_headers import with_caller
from rushlight.gateway.sources.http import token_exchange
from rushlight.gateway.sources.masking import run_masked
from rushlight.policies.caller import AccessToken, Caller
from support.api import Reply
from support.clients import Bench, call_with, endpoint, parameter


@pytest.fixture
async def bench():
    async with Bench() as bench:
        yield bench


@pytest.fixture
def driver(bench, issuer):
    table = {"token_url": f"{issuer.url}/token", "client_id": "gateway", "client_secret": "client-secret"}
    return bench.connect(auth={"exchange": table | {"audience": "birds"}})


def signed_in(issuer, name, **claims):
    return Caller(issuer.url, name, token=AccessToken(issuer.token(sub=name, **claims)))


async def call_as(driver, caller, target=None, **arguments):
    return await run_masked(
        partial(driver.client.call, target or endpoint()), replace(call_with(arguments), caller=caller)
    )


async def test_templates_name_the_caller_and_no_argument_can(bench):
    templates = {"X-User": "{subject}", "X-Roles": "{roles}", "X-Org": "id={claims.org.id}; by={issuer}"}
    caller = Caller("test", "ana@a.example", frozenset({"b", "a,admin"}), claims={"org": {"id": 7}})
    target = endpoint("/birds", parameter("x-user", "header"), parameter("X_User", "header"))

    await call_as(bench.connect(caller_headers=templates), caller, target, **{"x-user": "b", "X_User": "b"})

    sent = {name: value for name, value in bench.api.last.headers.items() if name[0] in "xX"}
    assert sent == {"X-User": "ana@a.example", "X-Roles": "a%2Cadmin,b", "X-Org": "id=7; by=test"}


@given(st.text(), st.frozensets(st.text(min_size=1), min_size=1))
def test_any_name_arrives_whole_and_as_plain_text(subject, roles):
    headers = with_caller({}, {"A": "{subject};{roles}"}, Caller("test", subject, roles))

    assert headers["A"].isascii() and headers["A"].isprintable() and " " not in headers["A"]
    name, listed = headers["A"].split(";")
    assert (unquote(name), set(map(unquote, listed.split(",")))) == (subject, roles)


async def test_a_missing_claim_stops_the_call(bench):
    error = await bench.connect(caller_headers={"X-Tenant": "{claims.tenant}"}).error()

    assert error.code == "denied" and not bench.api.requests


@pytest.mark.parametrize("templates", [{"X": "{token}"}, {"X": "a\nb"}, {"Authorization": "{subject}"}])
async def test_a_faulty_template_is_refused(bench, templates):
    with pytest.raises(ValidationError):
        bench.connect(caller_headers=templates)


async def test_each_caller_gets_a_token_of_their_own_once(bench, issuer, driver):
    ana, ben = signed_in(issuer, "ana"), signed_in(issuer, "ben")

    await asyncio.gather(*(call_as(driver, ana) for _ in range(3)))
    for caller in (ben, ana, signed_in(issuer, "ana", scope="less")):
        await call_as(driver, caller)

    sent = [
        request.headers["authorization"].removeprefix("Bearer upstream-") for request in bench.api.requests
    ]
    assert sent == ["ana-1", "ana-1", "ana-1", "ben-2", "ana-1", "ana-3"]
    form = dict(issuer.requests[0].form)
    assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:token-exchange"
    assert (form["subject_token"], form["audience"]) == (ana.token.reveal(), "birds")


async def test_only_the_latest_callers_tokens_are_kept(issuer, driver, monkeypatch):
    monkeypatch.setattr(token_exchange, "MAX_CALLERS", 2)
    callers = {name: signed_in(issuer, name) for name in "abc"}

    for name in "abcca":
        await call_as(driver, callers[name])

    assert len(issuer.requests) == 4


async def test_a_refused_token_is_renewed_and_never_shown(bench, issuer, driver):
    bench.api.script(Reply(status=401), Reply({"echo": "upstream-ana-2"}))

    result = await call_as(driver, signed_in(issuer, "ana"))

    assert result.content[0]["text"] == '{"echo":"[secret]"}'


async def test_a_token_is_not_exchanged_at_another_issuer(gate, issuer, partner, driver):
    gate.configure(jwt=[issuer.table, partner.table])
    await call_as(driver, await gate.ask(issuer.token()))

    with pytest.raises(ToolError, match="another issuer"):
        await call_as(driver, await gate.ask(partner.token("second")))

    assert len(issuer.asked("/token")) == 1


async def test_without_an_exchanged_token_nothing_is_sent(bench, issuer, driver):
    async def error(caller):
        with pytest.raises(ToolError) as caught:
            await call_as(driver, caller)
        assert not caller.token or caller.token.reveal() not in caught.value.message
        return caught.value.code

    ana = signed_in(issuer, "ana")
    assert await error(Caller("token", "ana")) == "denied"
    assert await error(signed_in(issuer, "banned")) == "denied"
    issuer.down = True
    assert await error(ana) == "unavailable"
    issuer.answer({"access_token": ana.token.reveal()})
    assert await error(ana) == "unavailable"
    assert not bench.api.requests
