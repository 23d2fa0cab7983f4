"""One errand in the shop, run by the MCP SDK's client against a real `rushlight start`."""

import asyncio
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from mcp import Client, StdioServerParameters, types

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import json_size
from rushlight.gateway.tools.builtins import BUILTINS
from rushlight.gateway.tools.names import CALL, DETAILS, SEARCH

ERRAND = "Order 2 arrived damaged. Refund it."


@dataclass(frozen=True, slots=True)
class Step:
    """One tool call that succeeded, with the first text block of its reply parsed as JSON."""

    tool: str
    arguments: JsonObject
    reply: JsonObject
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


class TourError(Exception):
    """The gateway answered a step with an error."""


async def take_tour(table: Mapping[str, str]) -> Tour:
    """Starts a gateway in each mode, and refunds order 2. A `TourError` comes in an exception group."""

    async def direct_opening() -> Opening:
        async with _client(table, "direct") as client:
            return await _opening(client)

    async with asyncio.TaskGroup() as tasks:
        direct = tasks.create_task(direct_opening())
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
    return Tour(compact, direct.result(), search, details, call, before.reply, after.reply)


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
