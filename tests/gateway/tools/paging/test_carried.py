"""A next URL's query reaches our own operation only, under the fixed values and the policy."""

import pytest

from rushlight.policies.caller import Caller
from support.api import Api, Reply
from support.paging import call_all, followed

KEY = "a-key-of-some-length"


def two_pages(api, query, origin="http://127.0.0.1:9"):
    api.script(Reply({"value": [1], "@odata.nextLink": f"{origin}/admin?{query}"}), Reply({"value": [2]}))


@pytest.mark.parametrize("read", [call_all, followed])
async def test_a_next_url_sets_nothing_that_is_somebody_elses(depot, api, read):
    schemes = {name: {"type": "apiKey", "in": "query", "name": name} for name in ("key", "spare_key")}
    client = await depot(
        {"state": "string", "page_kind": "string"},
        source={"query": {"tenant": "ours"}, "auth": {"api_keys": {"key": KEY}}},
        extra={"components": {"securitySchemes": schemes}, "security": [{"key": []}, {"spare_key": []}]},
    )
    others = "key=x&KEY=x&spare.key=x&tenant=x&tenant[]=x&_method=DELETE&.method=PUT&page.kind=x&page[kind=x"
    with Api() as elsewhere:
        two_pages(api, f"{others}&state[]=x&$skiptoken=a%26b", elsewhere.url)

        await read(client, arguments={"state": "open"})

        assert not elsewhere.requests
    assert (len(api.requests), api.last.path) == (2, "/crates")
    assert sorted(api.last.query) == [
        ("$skiptoken", "a&b"),
        ("key", KEY),
        ("state", "open"),
        ("tenant", "ours"),
    ]


async def test_an_echoed_key_is_not_shown_and_needs_no_cursor(depot, api):
    two_pages(api, f"key={KEY}&page=2")
    client = await depot({"page": "integer"}, source={"auth": {"api_key": KEY, "api_key_query": "key"}})

    step = (await client.call("depot_list")).note["next_page"]

    assert step["arguments"] == {"name": "depot_list", "arguments": {"page": 2}}


async def test_a_declared_parameter_in_a_next_url_is_judged(depot, api):
    rule = {"effect": "deny", "when": 'has(args.state) && args.state == "secret"'}
    client = await depot({"state": "string"}, policy={"default": "allow", "rules": [rule]})
    two_pages(api, "STATE=secret&t=1")

    assert (await call_all(client)).code == "denied"
    assert len(api.requests) == 1


async def test_a_hook_sees_what_is_carried(depot, api):
    def hook(caller, operation, arguments=None):
        return "scope" not in (arguments or {})

    client = await depot({}, hook=hook)
    two_pages(api, "scope=all")
    step = (await client.call("depot_list")).note["next_page"]

    assert (await client.tool(step["tool"], step["arguments"])).code == "denied"
    assert len(api.requests) == 1


async def test_a_cursor_is_its_callers_and_expires(depot, api, clock):
    client = await depot({}, clock=clock)
    two_pages(api, "t=1")
    step = (await client.call("depot_list")).note["next_page"]
    other = depot.gateway.client(Caller("an issuer", "somebody"))

    assert (await other.tool(step["tool"], step["arguments"])).code == "invalid_cursor"
    assert (await client.tool(step["tool"], step["arguments"])).json == {"value": [2]}
    clock.now += 601
    assert (await client.tool(step["tool"], step["arguments"])).code == "invalid_cursor"


async def test_a_result_that_is_not_json_still_gets_its_next_page(depot, api):
    links = ['</crates?page=1>; rel="first"', "</crates?page=2>; rel=next"]
    api.answer("a,b\n1,2\n", content_type="text/csv", headers={"Link": links})

    note = (await (await depot({"page": "integer"})).call("depot_list")).note

    assert note["next_page"]["arguments"]["arguments"] == {"page": 2}
