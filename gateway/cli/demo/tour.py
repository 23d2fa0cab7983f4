"""Two errands in the shop, run by the MCP SDK's client against a real `rushlight start`."""

import asyncio
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mcp import Client, StdioServerParameters, types

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import json_size
from rushlight.gateway.tools.builtins import BUILTINS
from rushlight.gateway.tools.names import CALL, DETAILS, SEARCH

ERRAND = "Order 2 arrived damaged. Refund it."
RECALL = "The storm lantern, product 2, is recalled. Refund everyone who got one."
_RECALL_SCRIPT = """\
ids = [o["id"] for o in call_all("shop_listOrders") if o["status"] == "shipped"
       and any(line["product_id"] == 2 for line in o["lines"])]
refunds = [{"order_id": n, "body": {"reason": "damaged"}} for n in ids]
{"refunded": [o["id"] for o in call_each("shop_refundOrder", refunds)]}"""


@dataclass(frozen=True, slots=True)
class Step:
    """One tool call that succeeded, with the first text block of its reply parsed as JSON."""

    tool: str
    arguments: JsonObject
    reply: Any
    size: int
    """Bytes of the reply's text."""


@dataclass(frozen=True, slots=True)
class Opening:
    """What a client is given before its first call."""

    tools: list[str]
    tools_size: int
    instructions_size: int

    @property
    def operations(self) -> int:
        return len(set(self.tools) - set(BUILTINS))


@dataclass(frozen=True, slots=True)
class Tour:
    """All that `rushlight demo` prints. The sales reports show that the refund really happened."""

    compact: Opening
    direct: Opening
    search: Step
    details: Step
    call: Step
    sales_before: JsonObject
    sales_after: JsonObject
    script: Step
    call_by_call: list[Step]
    """What the script did, done again in a second shop."""


class TourError(Exception):
    """The gateway answered a step with an error."""


async def take_tour(table: Mapping[str, str], twin: Mapping[str, str]) -> Tour:
    """Runs the errands in one shop, and the recall in Direct mode in its twin.

    A `TourError` comes in an exception group.
    """

    async def in_direct_mode() -> tuple[Opening, list[Step]]:
        async with _client(twin, "direct") as client:
            return await _opening(client), await _recall_call_by_call(client)

    async with asyncio.TaskGroup() as tasks:
        beside = tasks.create_task(in_direct_mode())
        async with _client(table, "compact") as client:
            compact = await _opening(client)
            before = await _step(client, CALL, name="shop_getSalesReport")
            search = await _step(client, SEARCH, query="refund an order")
            name = search.reply["tools"][0]["name"]
            details = await _step(client, DETAILS, name=name)
            call = await _step(
                client, CALL, name=name, arguments={"order_id": 2, "body": {"reason": "damaged"}}
            )
            after = await _step(client, CALL, name="shop_getSalesReport")
            script = await _step(client, CALL, name="script", arguments={"code": _RECALL_SCRIPT})
    direct, call_by_call = beside.result()
    return Tour(compact, direct, search, details, call, before.reply, after.reply, script, call_by_call)


async def _recall_call_by_call(client: Client) -> list[Step]:
    orders = await _step(client, "shop_listOrders", limit=100)
    return [orders] + [
        await _step(client, "shop_refundOrder", order_id=order["id"], body={"reason": "damaged"})
        for order in orders.reply
        if order["status"] == "shipped" and any(line["product_id"] == 2 for line in order["lines"])
    ]


def _client(table: Mapping[str, str], mode: str) -> Client:
    start = [
        "start",
        table["openapi"],
        "--base-url",
        table["base_url"],
        "--mode",
        mode,
        "--log-level",
        "warn",
    ]
    arguments = ["-P", "-m", "rushlight.gateway.cli", *start]
    return Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))


async def _opening(client: Client) -> Opening:
    tools = (await client.list_tools()).tools
    sent = [tool.model_dump(mode="json", by_alias=True, exclude_unset=True) for tool in tools]
    return Opening([tool.name for tool in tools], json_size(sent), len((client.instructions or "").encode()))


async def _step(client: Client, tool: str, /, **arguments: object) -> Step:
    result = await client.call_tool(tool, arguments)
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    if result.is_error:
        raise TourError(f"{tool} failed: {texts[0]}")
    return Step(tool, arguments, json.loads(texts[0]), len("".join(texts).encode()))
