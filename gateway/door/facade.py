"""A tool call by its published name, in either mode, and its reply in MCP's shape."""

import logging
from typing import Any

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.selector import matches_any
from rushlight.catalogue.text import clip, json_size, to_json
from rushlight.gateway.calls import Question, Result, text_block
from rushlight.gateway.door.descriptors import CALL, CALL_READ, DETAILS, SEARCH
from rushlight.gateway.door.door import Door, UnknownTool
from rushlight.gateway.door.edition import Edition
from rushlight.gateway.door.exchange import BadRequest, Exchange
from rushlight.gateway.door.exploring import EXPLORE
from rushlight.gateway.observing.account import Account, Action

logger = logging.getLogger("rushlight")

_ACTIONS: dict[str, Action] = {SEARCH: "search", EXPLORE: "search", DETAILS: "details"}


class UnlistedTool(Exception):
    """The client named a tool that was never published to it: an error of the protocol, not of a tool."""


async def answer(
    edition: Edition, exchange: Exchange, tool: str, arguments: JsonObject
) -> JsonObject | Question:
    """A `CallToolResult`, or a question for the person. Raises only `UnlistedTool` and `BadRequest`."""
    account = Account(exchange.caller, "call" if exchange.direct else _ACTIONS.get(tool, "call"))
    if not edition.observer.is_active:
        return await _answer(edition, exchange, account, tool, arguments)
    parent = exchange.trace
    try:
        with edition.observer.observing(account, parent) as exchange.trace:
            reply = await _answer(edition, exchange, account, tool, arguments)
            if not isinstance(reply, Question):
                account.size = sum(len(block.get("text", "").encode()) for block in reply["content"])
            return reply
    finally:
        exchange.trace = parent


async def _answer(
    edition: Edition, exchange: Exchange, account: Account, tool: str, arguments: JsonObject
) -> JsonObject | Question:
    try:
        outcome = await _dispatch(edition, Door(edition, exchange, account), exchange, tool, arguments)
    except UnlistedTool:
        account.name, account.outcome = tool, "hidden" if account.operation else "unknown_tool"
        raise
    except BadRequest as error:
        account.outcome = error.code
        raise
    except ToolError as error:
        account.outcome = "hidden" if isinstance(error, UnknownTool) and account.operation else error.code
        traceable = error.code == "internal" or (error.code == "upstream_error" and edition.observer.audit)
        return _failure(error, account.id if traceable else None, edition.limits.reply_bytes)
    except Exception:
        account.outcome = "internal"
        logger.exception(
            "%s failed (id %s)", account.operation.name if account.operation else tool, account.id
        )
        fault = ToolError("internal", "The tool failed unexpectedly. The gateway's log has the cause.")
        return _failure(fault, account.id, edition.limits.reply_bytes)
    if isinstance(outcome, Question):
        account.outcome = "asked"
        return outcome
    account.outcome = "failed" if outcome.is_error else "ok"
    return _reply(outcome)


async def _dispatch(
    edition: Edition, door: Door, exchange: Exchange, tool: str, arguments: JsonObject
) -> Result | Question:
    if exchange.direct:
        return await _call_listed(door, tool, arguments, "")
    if tool == CALL or (tool == CALL_READ and edition.settings.read_tool):
        return await door.call(_name(arguments), _call_arguments(arguments), reads_only=tool == CALL_READ)
    if tool == SEARCH or (tool == EXPLORE and (exchange.exploring or edition.settings.app)):
        _only(arguments, "query", "limit", "cursor")
        query, cursor = _string(arguments, "query"), _string(arguments, "cursor")
        return await door.search(query, _limit(arguments.get("limit")), cursor, explain=tool == EXPLORE)
    if tool == DETAILS:
        _only(arguments, "name")
        return Result.of_text(await door.details(_name(arguments)))
    advice = f". Run a tool that search found through {CALL}."
    if matches_any(edition.settings.pin, tool):
        return await _call_listed(door, tool, arguments, advice)
    raise UnlistedTool(f"Unknown tool: {clip(tool, 100)}{advice}")


async def _call_listed(door: Door, tool: str, arguments: JsonObject, advice: str) -> Result | Question:
    try:
        return await door.call(tool, arguments)
    except UnknownTool:
        raise UnlistedTool(f"Unknown tool: {clip(tool, 100)}{advice}") from None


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


def _failure(error: ToolError, audit_id: str | None, max_bytes: int) -> JsonObject:
    body = {"code": error.code, "message": clip(error.message, max_bytes), "retryable": error.retryable}
    extra = error.extra if json_size(error.extra) < max_bytes // 2 else {}
    extra = extra | {"id": audit_id} if audit_id else extra
    while len((text := to_json({"error": body | extra})).encode()) > max_bytes:
        body["message"] = clip(str(body["message"]), len(str(body["message"])) // 2)
    return {"content": [text_block(text)], "isError": True}


def _reply(result: Result) -> JsonObject:
    content = result.content
    reply: JsonObject = {
        "content": [*content, text_block(to_json({"gateway": result.note}))] if result.note else content
    }
    if result.is_error:
        reply["isError"] = True
    if result.structured is not None:
        reply["structuredContent"] = result.structured
    if result.meta:
        reply["_meta"] = result.meta
    return reply
