"""A tool call by its published name, in either mode, and its reply in MCP's shape."""

from collections.abc import Awaitable, Coroutine
from typing import Any, cast

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.names import listed_name
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.brief import signature
from rushlight.catalogue.selector import matches_any
from rushlight.catalogue.text import clip, json_size, to_json
from rushlight.gateway.calls import Question, Result, text_block
from rushlight.gateway.events.event import Action, RequestEvent
from rushlight.gateway.tools.builtins import builtin_named
from rushlight.gateway.tools.call import UnknownTool, call_operation
from rushlight.gateway.tools.details import details
from rushlight.gateway.tools.explore import EXPLORE
from rushlight.gateway.tools.failures import failure_of
from rushlight.gateway.tools.listed_names import real_name
from rushlight.gateway.tools.names import CALL, CALL_READ, DETAILS, SEARCH
from rushlight.gateway.tools.request import BadRequest, RequestContext, ToolRequest
from rushlight.gateway.tools.results.lookalikes import looks_like_ours
from rushlight.gateway.tools.search import search
from rushlight.gateway.tools.snapshot import Snapshot

_ACTIONS: dict[str, Action] = {SEARCH: "search", EXPLORE: "search", DETAILS: "details"}
_ALWAYS_TOLD = ("completed", "url", "next")


class UnlistedTool(Exception):
    """The client named a tool that was never published to it: an error of the protocol, not of a tool."""


def dispatch(
    snapshot: Snapshot, context: RequestContext, tool: str, arguments: JsonObject
) -> Coroutine[Any, Any, JsonObject | Question]:
    """A `CallToolResult`, or a question for the person. Raises only `UnlistedTool` and `BadRequest`."""
    action = "call" if context.direct else _ACTIONS.get(tool, "call")
    request = ToolRequest(snapshot, context, RequestEvent(context.caller, action, trace=context.trace))
    return (_answer_observed if snapshot.events.is_active else _answer)(request, tool, arguments)


async def _answer_observed(request: ToolRequest, tool: str, arguments: JsonObject) -> JsonObject | Question:
    with request.snapshot.events.observe(request.event):
        reply = await _answer(request, tool, arguments)
        if not isinstance(reply, Question):
            request.event.size = sum(len(block.get("text", "").encode()) for block in reply["content"])
        return reply


async def _answer(request: ToolRequest, tool: str, arguments: JsonObject) -> JsonObject | Question:
    snapshot, event = request.snapshot, request.event
    try:
        outcome = await _route(request, tool, arguments)
    except UnlistedTool:
        event.name, event.outcome = (
            (event.operation.name, "hidden") if event.operation else (tool, "unknown_tool")
        )
        raise
    except BadRequest as refusal:
        event.outcome = refusal.code
        raise
    except Exception as raised:
        error = _as_listed(request, failure_of(request, raised))
        traceable = error.code == "internal" or (error.code == "upstream_error" and snapshot.events.audits)
        return _failure(error, event.id if traceable else None, snapshot.limits.reply_bytes)
    if isinstance(outcome, Question):
        event.outcome = "asked"
        return outcome
    event.outcome = "failed" if outcome.is_error else "ok"
    return _reply(outcome, is_foreign=event.action in ("call", "read"))


def _route(request: ToolRequest, tool: str, arguments: JsonObject) -> Awaitable[Result | Question]:
    settings = request.snapshot.settings
    if request.context.direct:
        return _call_listed(request, tool, arguments, "")
    if tool == CALL or (tool == CALL_READ and settings.read_tool):
        request.reads_only = tool == CALL_READ
        request.select = _select(arguments) if "select" in arguments else None
        return _call(request, _name(arguments), _call_arguments(arguments))
    if tool == SEARCH or (tool == EXPLORE and (request.context.exploring or settings.app)):
        _only(arguments, "query", "limit", "cursor")
        query, cursor = _string(arguments, "query"), _string(arguments, "cursor")
        return search(request, query, _limit(arguments.get("limit")), cursor, explain=tool == EXPLORE)
    return _details(request, arguments) if tool == DETAILS else _call_pinned(request, tool, arguments)


async def _details(request: ToolRequest, arguments: JsonObject) -> Result:
    _only(arguments, "name")
    return Result.of_text(await details(request, _name(arguments)))


async def _call_pinned(request: ToolRequest, tool: str, arguments: JsonObject) -> Result | Question:
    advice = f". Run a tool that search found through {CALL}."
    if matches_any(request.snapshot.settings.pin, await real_name(request.snapshot, tool)):
        return await _call_listed(request, tool, arguments, advice)
    raise UnlistedTool(f"Unknown tool: {clip(tool, 100)}{advice}")


def _call(request: ToolRequest, name: str, given: Any) -> Awaitable[Result | Question]:
    if builtin := builtin_named(request, name):
        return builtin.call(request, given)
    return call_operation(request, name, given)


def _select(arguments: JsonObject) -> str | None:
    if not (expression := _string(arguments, "select").strip()):
        return None
    from rushlight.gateway.tools.results.selection import check_expression

    check_expression(expression)
    return expression


async def _call_listed(
    request: ToolRequest, tool: str, arguments: JsonObject, advice: str
) -> Result | Question:
    request.is_listed = True
    try:
        return await _call(request, tool, arguments)
    except UnknownTool:
        raise UnlistedTool(f"Unknown tool: {clip(tool, 100)}{advice}") from None


def _call_arguments(arguments: JsonObject) -> Any:
    if "arguments" in arguments:
        _only(arguments, "name", "arguments", "select")
        return arguments["arguments"]
    # Models sometimes put the operation's arguments beside its name.
    return {key: value for key, value in arguments.items() if key not in ("name", "select")}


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


def _as_listed(request: ToolRequest, error: ToolError) -> ToolError:
    """In the names of the tool that was called, since a client may let its model send no others."""
    snapshot, operation, spelling = request.snapshot, request.event.operation, request.spelling
    if not (request.is_listed and operation and error.code in ("invalid_arguments", "denied")):
        return error
    name, extra = listed_name(operation.name, snapshot.settings.max_name_length), error.extra
    if "signature" in extra and (spelling or name != operation.name):
        schema = spelling.schema(snapshot.prepare(operation).listed_schema())
        extra = extra | {"signature": signature(name, schema)}
    return ToolError(error.code, spelling.reworded(error.message), retryable=error.retryable, **extra)


def _failure(error: ToolError, audit_id: str | None, max_bytes: int) -> JsonObject:
    body = {"code": error.code, "message": clip(error.message, max_bytes), "retryable": error.retryable}
    fits = json_size(error.extra) < max_bytes // 2
    extra = {key: value for key, value in error.extra.items() if fits or key in _ALWAYS_TOLD}
    extra = extra | {"id": audit_id} if audit_id else extra
    while len((text := to_json({"error": body | extra})).encode()) > max_bytes:
        body["message"] = clip(str(body["message"]), len(str(body["message"])) // 2)
    return {"content": [text_block(text)], "isError": True}


def _reply(result: Result, *, is_foreign: bool) -> JsonObject:
    content = cast("list[JsonObject]", result.content)  # The limiter leaves no `Blob`.
    is_noted = result.note or (is_foreign and looks_like_ours(content, is_error=result.is_error))
    reply: JsonObject = {
        "content": [*content, text_block(to_json({"gateway": result.note}))] if is_noted else content
    }
    if result.is_error:
        reply["isError"] = True
    if result.structured is not None:
        reply["structuredContent"] = result.structured
    if result.meta:
        reply["_meta"] = result.meta
    return reply
