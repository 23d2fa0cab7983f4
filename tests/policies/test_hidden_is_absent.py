"""Over random catalogues and rules: a caller cannot tell what is hidden from what does not exist."""

import asyncio
import fnmatch
import json
from dataclasses import make_dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rushlight.gateway import Gateway, Registry
from rushlight.gateway.tools.dispatch import UnlistedTool, dispatch
from rushlight.gateway.tools.request import RequestContext
from rushlight.gateway.tools.tool_list import instructions, list_tools
from rushlight.policies import Caller

SOURCES, VERBS, TAGS = ["alder", "birch", "cedar"], ["fetch", "purge"], ["red", "blue"]
NOUNS = ["otter", "heron", "newt", "vole"]
CALLER = Caller("test", "ana", frozenset({"a"}))

operations = st.dictionaries(
    st.tuples(*map(st.sampled_from, (SOURCES, VERBS, NOUNS))), st.sampled_from(TAGS), min_size=1, max_size=12
)
rules = st.lists(
    st.fixed_dictionaries(
        {"effect": st.sampled_from(["allow", "allow", "deny", "confirm"])},
        optional={
            "roles": st.sampled_from(["a", "a", "b"]),
            "operations": st.sampled_from(["alder_*", "*_fetch*", "*otter", "b*_purge_*", "c*t"]),
            "tags": st.sampled_from(TAGS),
            "read_only": st.booleans(),
            "when": st.just("args.n > 1"),
        },
    ),
    max_size=5,
)

SCRIPT = """
name = %r
for function, arguments in ((call, {"n": 1}), (call, {"m": 1}), (call_all, {}), (call_each, [{"n": 1}] * 2)):
    try:
        print(function(name, arguments))
    except Exception as error:
        print(error)
call(name[:-1])
"""


def sees(rules, default, key, tag):
    """The design's sentences, written out apart from the product."""
    applying = [
        rule
        for rule in rules
        if rule.get("roles", "a") == "a"
        and fnmatch.fnmatchcase("_".join(key), rule.get("operations", "*"))
        and rule.get("tags", tag) == tag
        and rule.get("read_only", key[1] == "fetch") == (key[1] == "fetch")
    ]
    allowed = default == "allow" or any(rule["effect"] == "allow" for rule in applying)
    return allowed and not any(rule["effect"] == "deny" and "when" not in rule for rule in applying)


def marker(key):
    """Text that only this operation has, in its arguments and in its result."""
    return "zz" + "".join(key)


def marked_function(key):
    kind = make_dataclass("Marked", [(marker(key), str)])

    def function(given: kind, n: int = 0) -> kind:
        return given

    return function


def sources_of(catalogue, typed=False):
    sources = {}
    for (source, verb, noun), tag in catalogue.items():
        fields = {"n": {"type": "integer"}, marker((source, verb, noun)): {"type": "string"}}
        schema = {"type": "object", "properties": fields, "additionalProperties": False}
        options = {"description": f"{verb} one {noun}", "tags": [tag], "read_only": verb == "fetch"}
        registry = sources.setdefault(source, Registry())
        if typed:  # Only a typed function says what it returns.
            registry.operation(marked_function((source, verb, noun)), name=f"{verb}_{noun}", **options)
        else:
            registry.add(f"{verb}_{noun}", schema, lambda given: given, **options)
    return sources


def slips(name):
    return [name[:-1], name.partition("_")[2], "oak_" + name.partition("_")[2], name.upper()]


async def replies(catalogue, names, **access):
    async with Gateway(sources_of(catalogue), pin=["*_otter"], read_tool=True, **access) as gateway:
        snapshot = gateway.snapshot

        async def ask(tool, arguments, direct=False):
            try:
                return await dispatch(
                    snapshot, RequestContext(CALLER, gateway.files, direct), tool, arguments
                )
            except UnlistedTool as error:
                return str(error)

        seen = [instructions(snapshot, CALLER, False)]
        seen += [await list_tools(snapshot, CALLER, direct) for direct in (False, True)]
        filters = [*(f"source:{source}" for source in SOURCES), *(f"tag:{tag}" for tag in TAGS)]
        for query in ["", *filters, *NOUNS, "herom", *names, "; ".join(NOUNS), "otter tag:red; source:birch"]:
            page = json.loads(
                (await ask("search_tools", {"query": query, "limit": 20}))["content"][0]["text"]
            )
            # Word statistics are shared, so hidden operations may change the order, and so the hint.
            seen.append((sorted(hit["name"] for hit in page["tools"]), page.get("sources"), page.get("tags")))
        for name in names:
            seen += [await ask("get_tool_details", {"name": name + part}) for part in ("", "#/n")]
            for slip in slips(name):
                seen += [await ask(tool, {"name": slip}) for tool in ("get_tool_details", "call_tool")]
            for arguments in ({"n": 1}, {"n": 2}, {"m": 1}):
                call = {"name": name, "arguments": arguments}
                seen += [await ask(tool, call) for tool in ("call_tool", "call_read_tool")]
                seen += [await ask(name, arguments, direct) for direct in (False, True)]
            seen.append(await ask("call_tool", {"name": "script", "arguments": {"code": SCRIPT % name}}))
        return seen


@pytest.mark.slow
@given(operations, rules, st.sampled_from(["allow", "deny"]))
def test_a_caller_gets_the_same_replies_without_what_is_hidden(catalogue, rules, default):
    policy, names = {"rules": rules, "default": default}, ["_".join(key) for key in catalogue]
    visible = {key: tag for key, tag in catalogue.items() if sees(rules, default, key, tag)}

    hiding = asyncio.run(replies(catalogue, names, policy=policy))

    assert hiding == asyncio.run(replies(visible, names, policy=policy))
    assert {tool["name"] for tool in hiding[2][0]} == {*map("_".join, visible), "read_result"}


def hook_for(visible):
    """It has no `visible` method, so it is asked about one operation at a time."""
    names = set(map("_".join, visible))
    return lambda caller, operation, arguments: operation.name in names


@pytest.mark.slow
@given(operations, st.data())
def test_so_does_one_under_a_hook_that_is_asked_about_each_operation(catalogue, data):
    visible = {key: tag for key, tag in catalogue.items() if data.draw(st.booleans())}
    names, hook = ["_".join(key) for key in catalogue], hook_for(visible)

    hiding = asyncio.run(replies(catalogue, names, hook=hook))

    assert hiding == asyncio.run(replies(visible, names, hook=hook))


async def short_pages(catalogue, queries, **access):
    async with Gateway(sources_of(catalogue, typed=True), **access) as gateway:
        return [(await gateway.client(CALLER).search(query, 1)).json for query in queries]


@pytest.mark.slow
@given(operations, rules, st.booleans())
def test_best_hits_and_runners_up_hold_nothing_of_what_is_hidden(catalogue, rules, by_hook):
    visible = [key for key, tag in catalogue.items() if sees(rules, "allow", key, tag)]
    access = {"hook": hook_for(visible)} if by_hook else {"policy": {"rules": rules, "default": "allow"}}
    spoken = [" ".join(key) for key in catalogue]
    queries = ["one", *VERBS, *NOUNS, *map("_".join, catalogue), "; ".join(spoken), "; ".join(NOUNS)]

    pages = asyncio.run(short_pages(catalogue, queries, **access))

    for page in pages:
        text = json.dumps(page)
        assert not any("_".join(key) in text or marker(key) in text for key in catalogue.keys() - visible)
        for hit in page["tools"]:
            own = marker(hit["name"].split("_"))
            assert own in hit["args"] and own in hit["returns"]
    assert len(pages[0]["tools"]) == min(len(visible), 1)
