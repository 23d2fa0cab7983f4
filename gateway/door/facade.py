"""A tool call by its published name, in either mode, and its reply in MCP's shape."""

import logging
from typing import Any

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import clip, json_size, to_json
from rushlight.gateway.calls import Question, Result, text_block
from rushlight.gateway.door.descriptors import CALL, DETAILS, SEARCH
from rushlight.gateway.door.door import Door, UnknownTool
from rushlight.gateway.door.edition import Edition
from rushlight.gateway.door.exchange import Exchange

logger = logging.getLogger("rushlight")


class UnlistedTool(Exception):
    """The client named a tool that was never published to it: an error of the protocol, not of a tool."""


async def answer(
    edition: Edition, exchange: Exchange, tool: str, arguments: JsonObject
) -> JsonObject | Question:
    """A `CallToolResult`, or a question for the person. Raises only `UnlistedTool`."""
    try:
        outcome = await _dispatch(Door(edition, exchange), exchange.direct, tool, arguments)
    except UnlistedTool:
        raise
    except ToolError as error:
        outcome = _failure(error, edition.limits.reply_bytes)
    except Exception:
        logger.exception("%s failed", clip(str(arguments.get("name", tool) if tool == CALL else tool), 100))
        error_ = ToolError("internal", "The tool failed unexpectedly. The gateway's log has the cause.")
        outcome = _failure(error_, edition.limits.reply_bytes)
    return outcome if isinstance(outcome, Question) else _reply(outcome)


async def _dispatch(door: Door, direct: bool, tool: str, arguments: JsonObject) -> Result | Question:
    if direct:
        try:
            return await door.call(tool, arguments)
        except UnknownTool:
            raise UnlistedTool(f"Unknown tool: {clip(tool, 100)}") from None
    if tool == CALL:
        return await door.call(_name(arguments), _call_arguments(arguments))
    if tool == SEARCH:
        _only(arguments, "query", "limit", "cursor")
        query, cursor = _string(arguments, "query"), _string(arguments, "cursor")
        return Result.of_text(await door.search(query, _limit(arguments.get("limit")), cursor))
    if tool == DETAILS:
        _only(arguments, "name")
        return Result.of_text(await door.details(_name(arguments)))
    raise UnlistedTool(f"Unknown tool: {clip(tool, 100)}. Run a tool that search found through {CALL}.")


def _call_arguments(arguments: JsonObject) -> Any:
    if "arguments" in arguments:
        _only(arguments, "name", "arguments")
        return arguments["arguments"]
    # Models sometimes put the operation's arguments beside its name.
    return {key: value for key, value in arguments.items() if key != "name"}


def _only(arguments: JsonObject, *keys: str) -> None:
    for key in arguments:
        if key not in keys:
            message = f"Unknown argument {clip(key, 60)}. This tool takes only {', '.join(keys)}."
            raise ToolError("invalid_arguments", message)


def _string(arguments: JsonObject, key: str) -> str:
    value = arguments.get(key)
    if value is not None and not isinstance(value, str):
        raise ToolError("invalid_arguments", f"{key} must be a string.")
    return value or ""


def _name(arguments: JsonObject) -> str:
    if name := _string(arguments, "name"):
        return name
    raise ToolError("invalid_arguments", f"name is required: one that {SEARCH} returned.")


def _limit(value: Any) -> int | None:
    if value is None or type(value) is int:
        return value
    if isinstance(value, float | str) and (digits := str(value).removesuffix(".0")).isdecimal():
        return int(digits[:9])
    raise ToolError("invalid_arguments", "limit must be a whole number.")


def _failure(error: ToolError, max_bytes: int) -> Result:
    body = {"code": error.code, "message": clip(error.message, max_bytes), "retryable": error.retryable}
    extra = error.extra if json_size(error.extra) < max_bytes // 2 else {}
    while len((text := to_json({"error": body | extra})).encode()) > max_bytes:
        body["message"] = clip(str(body["message"]), len(str(body["message"])) // 2)
    return Result([text_block(text)], is_error=True)


def _reply(result: Result) -> JsonObject:
    content = result.content
    reply: JsonObject = {
        "content": [*content, text_block(to_json({"gateway": result.note}))] if result.note else content
    }
    if result.is_error:
        reply["isError"] = True
    if result.structured is not None:
        reply["structuredContent"] = result.structured
    return reply
