import numpy as np
import pytest

from rushlight.gateway.tools.tool_list import instructions, list_tools
from rushlight.policies import Caller, Decision

ANA = Caller("test", "ana")


def reads_only(caller, operation, arguments):
    return operation.method == "GET"


async def reads_only_async(caller, operation, arguments):
    return operation.method == "GET"


class ReadsInBulk:
    __call__ = staticmethod(reads_only)

    def visible(self, caller, catalogue):
        return np.array([operation.method == "GET" for operation in catalogue.operations])


@pytest.mark.parametrize("hook", [reads_only, reads_only_async, ReadsInBulk()])
async def test_hidden_is_the_same_as_absent_and_pages_are_full(started, lib, api, hook):
    hiding = await started({"lib": lib}, hook=hook)
    lacking = await started({"lib": lib | {"include": {"methods": "GET"}}})

    async def probe(client):
        replies = [await client.details("lib_remove1"), await client.details("lib_remove1#/properties")]
        replies += [await client.call("lib_remove1", arguments) for arguments in ({"id": "a"}, {}, "{")]
        return [reply.result for reply in replies]

    assert await probe(hiding.client()) == await probe(lacking.client())
    hits = (await hiding.client().search("remove record", 20)).json["tools"]
    assert [hit["name"][:8] for hit in hits] == ["lib_read"] * 20
    tools, _ = await list_tools(hiding.snapshot, ANA, direct=True)
    assert len(tools) == 151
    assert not api.requests


async def test_counts_need_a_bulk_hook(started, lib):
    single, bulk = (
        await started({"lib": lib}, hook=reads_only),
        await started({"lib": lib}, hook=ReadsInBulk()),
    )

    assert (await single.client().search()).json.keys() == {"tools", "next_cursor"}
    assert "lib" not in instructions(single.snapshot, ANA, direct=False)
    assert (await bulk.client().search()).json["sources"] == {"lib": 150}


async def test_the_hook_is_asked_lazily_and_afresh(started, lib):
    asked, allowed = [], [True]
    client = (await started({"lib": lib}, hook=lambda c, o, a: asked.append(o.name) or allowed[0])).client()
    cursor = (await client.search("record")).json["next_cursor"]
    assert len(asked) == 5 + 12  # The page, and the runners-up that `also` may name.

    allowed[0] = False

    assert (await client.search(cursor=cursor)).code == "invalid_cursor"
    assert (await client.call(asked[0], {"id": "a"})).code == "unknown_tool"


async def test_the_hook_judges_only_valid_arguments(started, lib, api):
    def hook(caller, operation, arguments):
        return arguments is None or Decision(arguments["copies"] < 3, f"Two at most, {caller.subject}.")

    client = (await started({"lib": lib}, hook=hook)).client(ANA)

    assert (await client.call("lib_read0", {"id": "a", "copies": "x"})).code == "invalid_arguments"
    assert (await client.call("lib_read0", {"id": "a", "copies": 3})).json["error"][
        "message"
    ] == "Two at most, ana."
    assert (await client.call("lib_read0", {"id": "a"})).code == "denied"  # The hook raised.
    assert not (await client.call("lib_read0", {"id": "a", "copies": 2})).failed
    assert len(api.requests) == 1


@pytest.mark.parametrize("answer", [None, "no", 1])
async def test_only_true_allows(started, lib, answer):
    client = (await started({"lib": lib}, hook=lambda *_: answer)).client()

    assert (await client.details("lib_read0")).code == "unknown_tool"


async def test_read_only_holds_beside_a_hook_that_allows_all(started, lib):
    gateway = await started({"lib": lib}, read_only=True, hook=lambda *_: True)

    assert (await gateway.client().call("lib_remove1", {"id": "a"})).code == "unknown_tool"
    assert (await list_tools(gateway.snapshot, ANA, direct=False))[0][2]["annotations"] == {
        "readOnlyHint": True
    }


async def test_remembered_details_are_still_guarded_and_stand_for_no_part(started, lib):
    allowed = [True]
    client = (await started({"lib": lib}, hook=lambda caller, operation, arguments: allowed[0])).client()
    part, whole = await client.details("lib_read0#/id"), await client.details("lib_read0")

    assert (await client.details("lib_read0")).texts == whole.texts != part.texts
    assert (await client.details("lib_read0#/id")).texts == part.texts
    allowed[0] = False
    assert (await client.details("lib_read0")).code == "unknown_tool"
