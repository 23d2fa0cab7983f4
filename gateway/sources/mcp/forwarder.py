"""Carries one call to an upstream, and its progress, questions and result back."""

import asyncio
import re
import secrets
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from msgspec import Struct

from rushlight.catalogue.errors import Quote, ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import mapping
from rushlight.catalogue.text import clip, json_size, to_json
from rushlight.gateway.calls import Call, Question, Result
from rushlight.gateway.sources.caller_headers import with_caller
from rushlight.gateway.sources.mcp.accounts import Accounts
from rushlight.gateway.sources.mcp.acting import Account
from rushlight.gateway.sources.mcp.connection import DECLINE, ELICIT, Connection, PendingRequest
from rushlight.gateway.sources.mcp.settings import McpSettings
from rushlight.gateway.sources.mcp.supervisor import Supervisor
from rushlight.gateway.sources.mcp.transport import (
    NO_SUCH_METHOD,
    ConnectionLost,
    CredentialRefused,
    SessionExpired,
    UpstreamError,
)
from rushlight.gateway.sources.retry import MAY_HAVE_RUN, Fate, http_fate, retryable
from rushlight.gateway.system.masking import mask, masked
from rushlight.policies.caller import Caller

# A question's state is the key of a call that is held open, or else a modern upstream's own state.
_HELD, _THEIRS = "held:", "theirs:"
_KEY = "answer"
_MAX_HELD = 256
_PAUSE_SECONDS = 0.25  # Before calling again, when an upstream asks for that and nothing more.
_ERROR_BYTES = 2_000
_NOT_LET_IN = (401, 403)
_BAD_PARAMS = (-32602, -32002)  # The second is "resource not found" before 2026-07-28.
# How the SDKs word a result for a tool or an argument that the server does not have.
_NOT_AS_LISTED = re.compile(
    r"(unknown|no such) tool|tool (\S+ )?not found|-32602|invalid (arg|param)|validation error",
    re.I,
)


class Route(Struct, frozen=True):
    """How an operation's call is put to the upstream, and its answer read."""

    method: str
    schema: JsonObject
    params: Callable[[JsonObject], JsonObject]
    result: Callable[[JsonObject], Result]


class _Held(Struct, frozen=True):
    """A handshake-era call that waits for the person's answer."""

    connection: Connection
    request: PendingRequest
    question_id: Any
    account: Account | None
    timer: asyncio.TimerHandle


class CallForwarder:
    """Turns an upstream's failures into `ToolError`, which says whether the call may have run.

    When a handshake-era upstream asks a question, its call is held open for at most `hold_seconds`.
    `answered` hears of each answer, and whether it suggests that the list of tools is out of date.
    """

    def __init__(
        self,
        name: str,
        settings: McpSettings,
        supervisor: Supervisor,
        accounts: Accounts | None,
        hold_seconds: float,
        answered: Callable[[bool], None],
    ) -> None:
        self._name, self._settings, self._supervisor = name, settings, supervisor
        self._hold_seconds, self._answered = hold_seconds, answered
        self._accounts = accounts
        self._held: dict[str, _Held] = {}

    async def call(self, route: Route, read_only: bool, call: Call) -> Result | Question:
        try:
            if call.state and call.state.startswith(_HELD):
                return await self._resume(route, call.state, call)
            try:
                return await self._begin(route, call)
            except SessionExpired as error:
                if error.sent and not read_only:
                    raise
                return await self._begin(route, call)
        except UpstreamError as error:
            self._answered(
                route.method == "tools/call"
                and (error.code in (*_BAD_PARAMS, NO_SUCH_METHOD) or _is_not_as_listed(str(error)))
            )
            raise self._refused(route, error, read_only) from None
        except ConnectionLost as error:
            if error.refusal:
                raise self._refused(route, error.refusal, read_only) from None
            raise self._unavailable(error, read_only) from None

    def close(self) -> None:
        for key in list(self._held):
            self._let_go(key)

    def _refused(self, route: Route, error: UpstreamError, read_only: bool) -> ToolError:
        message, data = clip(mask(str(error)), _ERROR_BYTES), masked(error.data)
        if json_size(data) > _ERROR_BYTES:
            data = clip(to_json(data), _ERROR_BYTES)
        said = {"status": error.status, "retry_after": error.retry_after, "data": data}
        extra = {key: value for key, value in said.items() if value is not None}
        if route.method != "tools/call" and error.code in _BAD_PARAMS:
            refusal = ToolError("invalid_arguments", message, **extra)
            refusal.quote = Quote("", message)  # The server's words, which a `redact` rule must see as such.
            return refusal
        fate = http_fate(error.status, has_retry_after=error.retry_after is not None)
        if not read_only and fate is not Fate.NOT_RUN and error.status not in _NOT_LET_IN:
            message = f"{message.removesuffix('.')}. {MAY_HAVE_RUN}"
        return ToolError("upstream_error", message, retryable=retryable(fate, safe=read_only), **extra)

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

    async def _begin(self, route: Route, call: Call) -> Result | Question:
        # Without a state, the answers are to no question that this upstream asked.
        answers, state = (call.answers, call.state.removeprefix(_THEIRS)) if call.state else ({}, "")
        has_begun = bool(call.state)
        who = with_caller({}, self._settings.caller_headers, call.caller)
        send = self._send if self._accounts is None else self._send_as_caller
        while True:
            params = route.params(call.arguments) | {"_meta": call.trace}
            if answers:
                params["inputResponses"] = dict(answers)
            if state:
                params["requestState"] = state
            try:
                outcome = await send(route, call, params, who)
            except (ConnectionLost, ToolError) as error:
                if has_begun:  # An earlier round was sent, and may have done a part of the work.
                    raise ConnectionLost(str(error), advice=getattr(error, "advice", None)) from None
                raise
            if isinstance(outcome, Result) or outcome.asks:
                return outcome
            answers, state, has_begun = {}, (outcome.state or "").removeprefix(_THEIRS), True
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _send(
        self,
        route: Route,
        call: Call,
        params: JsonObject,
        who: dict[str, str],
        account: Account | None = None,
    ) -> Result | Question:
        if account:
            connection = await self._supervisor.for_account(account, who)
        else:
            connection = await self._supervisor.for_caller(call.caller, who)
        headers = {**call.trace, **who}
        request = connection.begin(route.method, params, headers, route.schema, can_ask=call.can_ask)
        return await self._follow(route, connection, request, call, account)

    async def _send_as_caller(
        self, route: Route, call: Call, params: JsonObject, who: dict[str, str]
    ) -> Result | Question:
        """A 401 says that nothing was done, so even a write is sent again with a renewed credential."""
        assert self._accounts is not None
        caller = call.caller
        refused = None
        while True:
            account = await self._accounts.of(caller, refused)
            credential = account.credential
            try:
                return await self._send(route, call, params, who, account)
            except CredentialRefused:
                pass
            except UpstreamError as error:
                if error.status != 401:
                    raise
            if refused:
                raise await self._accounts.credentials.give_up(caller, credential)
            refused = credential

    async def _is_still_connected(self, caller: Caller, account: Account | None) -> bool:
        try:
            return self._accounts is None or await self._accounts.of(caller) is account
        except ToolError:
            return False

    async def _resume(self, route: Route, key: str, call: Call) -> Result | Question:
        held = self._held.get(key)
        if held and not await self._is_still_connected(call.caller, held.account) and key in self._held:
            self._let_go(key)
        if (held := self._held.pop(key, None)) is None:
            raise ConnectionLost("the call that asked is no longer waiting")
        held.timer.cancel()
        held.connection.answer(held.request, held.question_id, call.answers.get(_KEY, {"action": "cancel"}))
        return await self._follow(route, held.connection, held.request, call, held.account)

    async def _follow(
        self,
        route: Route,
        connection: Connection,
        request: PendingRequest,
        call: Call,
        account: Account | None,
    ) -> Result | Question:
        try:
            while "method" in (event := await request.next()):
                params = mapping(event.get("params"))
                if event["method"] != ELICIT:
                    await _report(params, call)
                elif call.can_ask and len(self._held) < _MAX_HELD and (ask := _form(event)):
                    return Question({_KEY: ask}, self._hold(connection, request, event["id"], account))
                else:
                    connection.answer(request, event["id"], DECLINE)
        except BaseException:
            connection.abandon(request)
            raise
        if not isinstance(reply := event["result"], dict):
            raise UpstreamError("The tool's answer is not a result.")
        if reply.get("resultType") == "input_required":
            return _question(reply)
        result = route.result(reply)
        self._answered(
            result.is_error and _is_not_as_listed(str(mapping(next(iter(result.content), None)).get("text")))
        )
        return result

    def _hold(
        self, connection: Connection, request: PendingRequest, question_id: Any, account: Account | None
    ) -> str:
        key = _HELD + secrets.token_urlsafe(12)
        timer = asyncio.get_running_loop().call_later(self._hold_seconds, self._let_go, key)
        self._held[key] = _Held(connection, request, question_id, account, timer)
        return key

    def _let_go(self, key: str) -> None:
        held = self._held.pop(key)
        held.timer.cancel()
        held.connection.answer(held.request, held.question_id, {"action": "cancel"})
        held.connection.abandon(held.request)


def _is_not_as_listed(message: str) -> bool:
    return _NOT_AS_LISTED.search(message[:300]) is not None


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
