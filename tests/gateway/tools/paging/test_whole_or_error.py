"""`call_all` gives the whole list or an error, and a note never lets a part pass for the whole."""

import pytest

from support.api import Reply
from support.paging import call_all

TEN = [{"id": n} for n in range(10)]
SIZED = {"page": {"type": "integer", "default": 1}}


@pytest.mark.parametrize(
    ("parameters", "body", "cause"),
    [
        ({"page": "integer"}, TEN, "came twice"),
        ({"cursor": "string"}, {"items": TEN, "next_cursor": "same"}, "came twice"),
        ({}, {"items": TEN, "next": "http://127.0.0.1:9/x?y=2"}, "came twice"),
        ({}, {"items": TEN, "next": "http://127.0.0.1:9/crates/2"}, "not recognised"),
        ({}, {"items": TEN, "has_more": True}, "not recognised"),
        ({}, {"items": TEN, "total": 23}, "counts 23"),
        ({}, {"tree": TEN, "truncated": True}, "left items out"),
        ({"cursor": "string"}, {"items": TEN[:3], "resume_at": "x"}, "may lead to more"),
        ({"limit": "integer"}, TEN, "may be its limit"),
        ({"limit": {"type": "integer", "maximum": 3}}, TEN[:3], "may be its limit"),
        ({"page": "integer"}, {"items": TEN, "next": None, "total_count": 5000}, "counts 5000"),
        ({}, {"cats": TEN, "dogs": TEN}, "several lists"),
        ({"cursor": "string"}, {"ok": False, "error": "ratelimited"}, "reports an error"),
        ({"page": "integer"}, {"name": "x"}, "no list"),
    ],
)
async def test_doubt_is_an_error_that_names_its_cause(depot, api, parameters, body, cause):
    api.answer(body)

    reply = await call_all(await depot(parameters))

    assert reply.failed
    assert cause in reply.texts[0]


async def test_a_repeated_page_is_seen_though_its_bytes_differ(depot, api):
    api.respond = lambda request: Reply([item | {"at": len(api.requests)} for item in TEN])

    assert "came twice" in (await call_all(await depot(SIZED))).texts[0]


async def test_a_later_page_that_fails_with_the_status_200_is_not_the_end(depot, api):
    api.script(Reply({"members": TEN, "next_cursor": "a"}), Reply({"ok": False}))

    assert (await call_all(await depot({"cursor": "string"}))).failed


async def test_empty_pages_are_passed_but_not_for_ever(depot, api):
    client = await depot({"cursor": "string"})
    api.script(Reply({"items": [], "next_cursor": "a"}), Reply({"items": TEN}))
    assert (await call_all(client)).json == TEN

    api.respond = lambda request: Reply({"items": [], "next_cursor": f"a{len(api.requests)}"})
    assert "were empty" in (await call_all(client)).texts[0]


@pytest.mark.parametrize("body", [TEN, {"crates": TEN}, {"id": 4, "total": 120, "lines": TEN}])
async def test_a_list_with_no_sign_of_paging_is_whole(depot, api, body):
    api.answer(body)
    client = await depot({"colour": "string"})

    assert (await call_all(client)).json == TEN
    assert not (await client.call("depot_list")).has_note


async def test_an_override_can_say_that_a_list_is_whole(depot, api):
    api.answer(TEN)
    client = await depot({"page": "integer"}, override={"paging": {"whole": True}})

    assert (await call_all(client)).json == TEN
    assert not (await client.call("depot_list")).has_note
    assert len(api.requests) == 2


async def test_numbers_keep_their_digits(depot, api):
    api.answer('{"items":[0.10000000000000000001,123456789012345678901234567890]}')

    reply = await call_all(await depot({}))

    assert reply.texts[0] == "[0.10000000000000000001,123456789012345678901234567890]"


@pytest.mark.parametrize(
    ("schema", "given", "sent"),
    [
        ({}, {}, "100"),
        ({"maximum": 250}, {}, "250"),
        ({"enum": [10, 25]}, {}, "25"),
        ({"multipleOf": 7}, {}, None),
        ({"default": 500}, {}, None),
        ({}, {"limit": 5}, "5"),
        ({}, {"page": 3}, None),
    ],
)
async def test_it_asks_for_large_pages_where_that_changes_nothing_else(depot, api, schema, given, sent):
    api.answer([])
    client = await depot(SIZED | {"limit": {"type": "integer"} | schema})

    assert (await call_all(client, arguments=given)).json == []
    assert dict(api.last.query).get("limit") == sent


async def test_a_size_that_the_server_refuses_is_left_out(depot, api):
    api.respond = lambda request: Reply({}, 422) if request.query else Reply({"items": TEN, "total": 10})

    assert (await call_all(await depot(SIZED | {"limit": "integer"}))).json == TEN


async def test_a_post_is_refused_with_the_override_that_would_allow_it(depot, api):
    reply = await call_all(await depot({}, body={"cursor": "string"}))

    assert reply.failed
    assert "overrides.depot_list.read_only" in reply.texts[0]
    assert not api.requests


async def test_a_count_of_the_first_page_comes_with_the_total_and_the_exact_next_call(depot, api):
    api.answer(TEN, headers={"X-Total-Count": 23})
    client = await depot(SIZED | {"state": "string"})
    given = {"name": "depot_list", "arguments": {"state": "open"}, "select": "length(@)"}

    reply = await client.tool("call_tool", given)

    assert (reply.json, reply.note["total"]) == (10, 23)
    onward = given | {"arguments": {"state": "open", "page": 2}}
    assert reply.note["next_page"] == {"tool": "call_tool", "arguments": onward}


async def test_more_that_cannot_be_reached_is_still_said(depot, api):
    api.answer({"items": TEN, "has_more": True})

    note = (await (await depot({})).call("depot_list")).note

    assert "next_page" not in note
    assert "has more" in note["more"]


async def test_a_page_shorter_than_the_documented_size_has_no_note(depot, api):
    api.answer(TEN)
    client = await depot(SIZED | {"per_page": {"type": "integer", "default": 30}})

    assert not (await client.call("depot_list")).has_note


async def test_a_write_is_never_offered_again_on_a_guess(depot, api):
    api.answer(TEN)
    client = await depot({}, body={"page": "integer"})

    assert not (await client.call("depot_list", {"body": {"page": 1}})).has_note


@pytest.mark.slow
async def test_a_large_page_is_understood_too(depot, api):
    api.answer({"items": [{"id": n, "text": "x" * 100} for n in range(20_000)], "next_cursor": "a"})

    note = (await (await depot({"cursor": "string"})).call("depot_list")).note

    assert note["next_page"]["arguments"]["arguments"] == {"cursor": "a"}
