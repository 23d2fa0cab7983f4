"""Carries one call to an upstream, and its progress, questions and result back."""

import asyncio
import secrets
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import mapping
from rushlight.catalogue.text import clip
from rushlight.gateway.calls import Call, Question, Result
from rushlight.gateway.sources.caller_headers import with_caller
from rushlight.gateway.sources.mcp.connection import DECLINE, ELICIT, Connection, PendingRequest
from rushlight.gateway.sources.mcp.results import result_of
from rushlight.gateway.sources.mcp.settings import McpSettings
from rushlight.gateway.sources.mcp.supervisor import Supervisor
from rushlight.gateway.sources.mcp.transport import ConnectionLost, SessionExpired, UpstreamError
from rushlight.gateway.sources.retry import MAY_HAVE_RUN, Fate, http_fate, retryable
from rushlight.gateway.system.masking import mask

# A question's state is the key of a call that is held open, or else a modern upstream's own state.
_HELD, _THEIRS = "held:", "theirs:"
_KEY = "answer"
_MAX_HELD = 256
_PAUSE_SECONDS = 0.25  # Before calling again, when an upstream asks for that and nothing more.


@dataclass(frozen=True, slots=True)
class _Held:
    """A handshake-era call that waits for the person's answer."""

    connection: Connection
    request: PendingRequest
    question_id: Any
    timer: asyncio.TimerHandle


class CallForwarder:
    """Turns an upstream's failures into `ToolError`, which says whether the call may have run.

    When a handshake-era upstream asks a question, its call is held open for at most `hold_seconds`.
    """

    def __init__(self, name: str, settings: McpSettings, supervisor: Supervisor, hold_seconds: float) -> None:
        self._name, self._settings, self._supervisor = name, settings, supervisor
        self._hold_seconds = hold_seconds
        self._held: dict[str, _Held] = {}

    async def call(self, tool: str, schema: JsonObject, read_only: bool, call: Call) -> Result | Question:
        try:
            if call.state and call.state.startswith(_HELD):
                return await self._resume(call.state, call)
            try:
                return await self._begin(tool, schema, call)
            except SessionExpired as error:
                if error.sent and not read_only:
                    raise
                return await self._begin(tool, schema, call)
        except UpstreamError as error:
            raise self._refused(error, read_only) from None
        except ConnectionLost as error:
            raise self._unavailable(error, read_only) from None

    def close(self) -> None:
        for key in list(self._held):
            self._let_go(key)

    def _refused(self, error: UpstreamError, read_only: bool) -> ToolError:
        message = clip(mask(str(error)), 2_000)
        fate, status = http_fate(error.status), {"status": error.status} if error.status else {}
        if not read_only and fate is not Fate.NOT_RUN:
            message = f"{message.removesuffix('.')}. {MAY_HAVE_RUN}"
        return ToolError("upstream_error", message, retryable=retryable(fate, safe=read_only), **status)

    def _unavailable(self, error: ConnectionLost, read_only: bool) -> ToolError:
        if error.advice:
            fate = Fate.PERMANENT
            message = f"{error.advice} {MAY_HAVE_RUN}" if error.sent and not read_only else error.advice
        elif not error.sent:
            fate = Fate.NOT_RUN
            message = f"{self._name} is not available, and the call was not sent. Try again later."
        else:
            fate = Fate.MAY_HAVE_RUN
            advice = "Try again." if read_only else MAY_HAVE_RUN
            message = f"The call to {self._name} was cut off, so its outcome is unknown. {advice}"
        return ToolError("unavailable", message, retryable=retryable(fate, safe=read_only))

    async def _begin(self, tool: str, schema: JsonObject, call: Call) -> Result | Question:
        who = with_caller({}, self._settings.caller_headers, call.caller)
        params: JsonObject = {"name": tool, "arguments": call.arguments, "_meta": call.trace}
        # Without a state, the answers are to no question that this upstream asked.
        answers, state = (call.answers, call.state.removeprefix(_THEIRS)) if call.state else ({}, "")
        has_begun = bool(call.state)
        while True:
            further = {"inputResponses": dict(answers), "requestState": state}
            try:
                connection = await self._supervisor.for_caller(call.caller, who)
                request = connection.begin(
                    "tools/call",
                    params | {key: value for key, value in further.items() if value},
                    {**call.trace, **who},
                    schema,
                    can_ask=call.can_ask,
                )
                outcome = await self._follow(connection, request, call)
            except (ConnectionLost, ToolError) as error:
                if has_begun:  # An earlier round was sent, and may have done a part of the work.
                    raise ConnectionLost(str(error), advice=getattr(error, "advice", None)) from None
                raise
            if isinstance(outcome, Result) or outcome.asks:
                return outcome
            answers, state, has_begun = {}, (outcome.state or "").removeprefix(_THEIRS), True
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _resume(self, key: str, call: Call) -> Result | Question:
        if (held := self._held.pop(key, None)) is None:
            raise ConnectionLost("the call that asked is no longer waiting")
        held.timer.cancel()
        held.connection.answer(held.request, held.question_id, call.answers.get(_KEY, {"action": "cancel"}))
        return await self._follow(held.connection, held.request, call)

    async def _follow(self, connection: Connection, request: PendingRequest, call: Call) -> Result | Question:
        try:
            while "method" in (event := await request.next()):
                params = mapping(event.get("params"))
                if event["method"] != ELICIT:
                    await _report(params, call)
                elif call.can_ask and len(self._held) < _MAX_HELD and (ask := _form(event)):
                    return Question({_KEY: ask}, self._hold(connection, request, event["id"]))
                else:
                    connection.answer(request, event["id"], DECLINE)
        except BaseException:
            connection.abandon(request)
            raise
        if not isinstance(reply := event["result"], dict):
            raise UpstreamError("The tool's answer is not a result.")
        return _question(reply) if reply.get("resultType") == "input_required" else result_of(reply)

    def _hold(self, connection: Connection, request: PendingRequest, question_id: Any) -> str:
        key = _HELD + secrets.token_urlsafe(12)
        timer = asyncio.get_running_loop().call_later(self._hold_seconds, self._let_go, key)
        self._held[key] = _Held(connection, request, question_id, timer)
        return key

    def _let_go(self, key: str) -> None:
        held = self._held.pop(key)
        held.timer.cancel()
        held.connection.answer(held.request, held.question_id, {"action": "cancel"})
        held.connection.abandon(held.request)


async def _report(params: JsonObject, call: Call) -> None:
    given = (params.get(key) for key in ("progress", "total", "message"))
    progress, total, message = (float(value) if isinstance(value, Decimal) else value for value in given)
    if isinstance(progress, int | float):
        total = total if isinstance(total, int | float) else None
        await call.progress(progress, total, message if isinstance(message, str) else None)


def _form(request: Any) -> JsonObject | None:
    match request:
        case {"method": method, "params": {"message": str(message), "requestedSchema": dict(schema)}}:
            return {"message": message, "requestedSchema": schema} if method == ELICIT else None
    return None


def _question(reply: JsonObject) -> Question:
    asks = {}
    for key, request in mapping(reply.get("inputRequests")).items():
        if (ask := _form(request)) is None:
            raise UpstreamError(
                "The tool needs sampling, roots or a browser, which the gateway does not relay."
            )
        asks[key] = ask
    return Question(asks, f"{_THEIRS}{reply.get('requestState') or ''}")
