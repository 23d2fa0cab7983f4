"""Rules, through the three tools."""

import pytest

from rushlight.gateway import ConfigError, Gateway
from rushlight.policies import Caller

ANA = Caller("test", "ana", frozenset({"desk"}), frozenset({"lend"}), {"branch": "north"})
BO = Caller("test", "bo")
ALLOW = {"effect": "allow"}
YES = {"action": "accept", "content": {"confirm": True}}


@pytest.fixture
def ruled(started, lib):
    async def start(*rules, **policy):
        return await started({"lib": lib}, policy={"rules": list(rules), **policy})

    return start


async def code(gateway, caller, name="lib_read0", **arguments):
    return (await gateway.client(caller).call(name, {"id": "7", **arguments})).code


@pytest.mark.parametrize(
    "about", [{"roles": "desk"}, {"scopes": ["lend", "x"]}, {"subjects": "an*", "issuers": "test"}]
)
async def test_what_no_rule_allows_is_hidden(ruled, about):
    gateway = await ruled(ALLOW | about | {"methods": "get"})

    assert await code(gateway, ANA) is None
    assert await code(gateway, ANA, "lib_remove1") == await code(gateway, BO) == "unknown_tool"
    assert (await gateway.client(ANA).search()).json["sources"] == {"lib": 150}


@pytest.mark.parametrize("step", [1, -1])
async def test_deny_beats_allow_in_any_order_and_confirm_grants_nothing(ruled, step):
    rules = [
        ALLOW | {"read_only": True},
        {"effect": "deny", "operations": "lib_read2"},
        {"effect": "confirm"},
    ]
    client = (await ruled(*rules[::step])).client(BO)

    assert (await client.call("lib_read0", {"id": "7"}, ask=lambda _: YES)).code is None
    for name in ("lib_read2", "lib_remove1"):
        assert (await client.call(name, {"id": "7"}, ask=lambda _: YES)).code == "unknown_tool"


@pytest.mark.parametrize(
    "rules",
    [
        [ALLOW | {"when": "args.copies <= 3", "message": "Three at most."}],
        [ALLOW, {"effect": "deny", "when": "args.copies > 3", "message": "Three at most."}],
    ],
)
async def test_a_condition_judges_the_call_and_an_error_in_it_denies(ruled, rules, api):
    gateway = await ruled(*rules)
    refused = await gateway.client(BO).call("lib_read0", {"id": "7", "copies": 4})

    assert not (await gateway.client(BO).details("lib_read0")).failed
    assert refused.json["error"] == {"code": "denied", "message": "Three at most.", "retryable": False}
    assert await code(gateway, BO) == "denied" and not api.requests
    assert await code(gateway, BO, copies=3) is None


async def test_a_condition_sees_the_caller_and_the_operation(ruled):
    when = "caller.claims.branch.upperAscii() == 'NORTH' && caller.roles.exists(r, r + 's' == 'desks')"
    gateway = await ruled(ALLOW | {"when": f"{when} && 'book desk' in operation.tags"})

    assert [await code(gateway, ANA), await code(gateway, ANA, "lib_read2")] == [None, "denied"]
    assert await code(gateway, BO) == "denied"


async def test_a_condition_that_is_merely_truthy_denies(ruled):
    assert await code(await ruled(ALLOW | {"when": "args.id"}), BO) == "denied"


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("args.a >", "not valid CEL"),
        ("arg.a", "uses arg,"),
        ("caller.role", "caller.role"),
        ("f(1)", "calls f"),
    ],
)
def test_a_condition_is_checked_at_load(when, cause):
    with pytest.raises(ConfigError, match=rf"policy\.rules\.0\.when: .*{cause}"):
        Gateway(policy={"rules": [ALLOW | {"when": when}]})


async def test_rules_and_a_hook_must_both_allow(ruled):
    def hook(caller, operation, arguments):
        return operation.name != "lib_read2"

    both, alone = await ruled(ALLOW | {"read_only": True}, hook=hook), await ruled(hook=hook)

    names = ("lib_read0", "lib_read2", "lib_remove1")
    assert [await code(both, BO, name) for name in names] == [None, "unknown_tool", "unknown_tool"]
    assert [await code(alone, BO, name) for name in names] == [None, "unknown_tool", None]


async def test_callers_under_the_same_rules_share_one_view(ruled):
    snapshot = (await ruled(ALLOW | {"read_only": True})).snapshot

    assert snapshot.hooks.view(ANA, snapshot.catalogue) is snapshot.hooks.view(BO, snapshot.catalogue)


def test_auth_without_a_policy_is_refused():
    with pytest.raises(ConfigError, match=r"\[auth\] needs \[policy\]"):
        Gateway(auth={"tokens": {"ana": {"token": "a" * 40}}})
