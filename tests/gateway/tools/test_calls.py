import asyncio

import pytest

from rushlight.catalogue.text import json_size
from rushlight.gateway import Registry, ToolError
from rushlight.gateway.tools.tool_list import compact_tools, instructions, list_tools


@pytest.fixture
async def client(started, lib):
    return (await started({"lib": lib})).client()


@pytest.mark.parametrize(
    "shape",
    [
        {"arguments": {"id": "a"}},
        {"arguments": '{"id":"a"}'},
        {"id": "a"},
        {"arguments": {"arguments": {"id": "a"}}},
    ],
)
async def test_unambiguous_shapes_of_arguments_are_accepted(client, api, shape):
    assert (await client.tool("call_tool", {"name": "lib_read0", **shape})).json == {"ok": True}
    assert api.last.target == "/records0/a"


@pytest.mark.parametrize(
    "shape",
    [
        {"arguments": "{"},
        {"arguments": "[1]"},
        {"arguments": {"id": "a"}, "copies": 1},
        {"arguments": '{"id":' + "[" * 100 + "]" * 100 + "}"},
        {"arguments": "[" * 100_000},
    ],
)
async def test_other_shapes_send_nothing(client, api, shape):
    assert (await client.tool("call_tool", {"name": "lib_read0", **shape})).code == "invalid_arguments"
    assert not api.requests


async def test_a_deadline_cancels_the_operation_and_only_a_read_is_retryable(started):
    registry, cancelled = Registry(), []

    async def wait() -> None:
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(True)

    registry.operation(name="read", read_only=True)(wait)
    registry.operation(name="write")(wait)
    client = (await started({"s": {"python": registry, "timeout_seconds": 0.01}})).client()

    errors = [(await client.call(name)).json["error"] for name in ("s_read", "s_write")]

    assert [(error["code"], error["retryable"]) for error in errors] == [
        ("timeout", True),
        ("timeout", False),
    ]
    assert cancelled == [True, True]


async def test_only_a_tool_error_reaches_the_caller_and_it_is_bounded(started):
    registry = Registry()

    @registry.operation
    async def crash() -> None:
        raise TimeoutError("password=hunter2")

    @registry.operation
    async def complain() -> None:
        raise ToolError("busy", '"' * 100_000, retryable=True)

    client = (await started({"s": registry})).client()
    crashed, complaint = await client.call("s_crash"), await client.call("s_complain")

    assert crashed.code == "internal"
    assert "hunter2" not in crashed.texts[0]
    assert complaint.code == "busy"
    assert len(complaint.texts[0]) <= 20_000


async def test_a_broken_source_costs_only_itself(started, lib):
    gateway = await started(
        {"lib": lib, "lost": {"openapi": "gone.json"}, "odd": {"python": "no_such:thing"}}
    )

    assert (await gateway.client().search()).json["sources"] == {"lib": 300}


@pytest.mark.slow
async def test_the_descriptor_and_instructions_are_small_at_any_size(started, lib):
    gateway = await started({f"branch-{'x' * n}": lib | {"description": "Böcker " * 99} for n in range(30)})

    assert json_size(compact_tools(read_only=False)) <= 691
    assert len(instructions(gateway.snapshot, gateway.local_caller, direct=False).encode()) <= 512


async def test_direct_mode_pages_only_when_asked_to(started, lib):
    gateway = await started({"lib": lib}, limits={"direct_page_size": 200})

    first, cursor = await list_tools(gateway.snapshot, gateway.local_caller, True)
    second, end = await list_tools(gateway.snapshot, gateway.local_caller, True, cursor)

    assert (len(first), end) == (200, None)
    assert len({tool["name"] for tool in first + second if tool["name"].startswith("lib_")}) == 300
