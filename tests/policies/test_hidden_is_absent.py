"""Over random catalogues and rules: a caller cannot tell what is hidden from what does not exist."""

import asyncio
import fnmatch
import json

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
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "additionalProperties": False}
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


async def replies(catalogue, policy, names):
    sources = {}
    for (source, verb, noun), tag in catalogue.items():
        options = {"description": f"{verb} one {noun}", "tags": [tag], "read_only": verb == "fetch"}
        sources.setdefault(source, Registry()).add(f"{verb}_{noun}", SCHEMA, lambda given: given, **options)
    async with Gateway(sources, policy=policy, pin=["*_otter"], read_tool=True) as gateway:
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
        for query in ["", *filters, *NOUNS, "herom", *names]:
            page = json.loads(
                (await ask("search_tools", {"query": query, "limit": 20}))["content"][0]["text"]
            )
            # Word statistics are shared, so hidden operations may change the order, and so the hint.
            seen.append((sorted(hit["name"] for hit in page["tools"]), page.get("sources"), page.get("tags")))
        for name in names:
            seen += [await ask("get_tool_details", {"name": name + part}) for part in ("", "#/n")]
            for arguments in ({"n": 1}, {"n": 2}, {"m": 1}):
                call = {"name": name, "arguments": arguments}
                seen += [await ask(tool, call) for tool in ("call_tool", "call_read_tool")]
                seen += [await ask(name, arguments, direct) for direct in (False, True)]
        return seen


@pytest.mark.slow
@given(operations, rules, st.sampled_from(["allow", "deny"]))
def test_a_caller_gets_the_same_replies_without_what_is_hidden(catalogue, rules, default):
    policy, names = {"rules": rules, "default": default}, ["_".join(key) for key in catalogue]
    visible = {key: tag for key, tag in catalogue.items() if sees(rules, default, key, tag)}

    hiding = asyncio.run(replies(catalogue, policy, names))

    assert hiding == asyncio.run(replies(visible, policy, names))
    assert {tool["name"] for tool in hiding[2][0]} == {*map("_".join, visible), "read_result"}
