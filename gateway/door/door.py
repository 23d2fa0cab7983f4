"""Search, details and call. A call takes one path:

find → may the caller see it? → validate → may the caller run it? → confirm → admit → run → bound the reply
"""

import asyncio
import copy
from functools import partial
from typing import Any

import msgspec

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.catalogue.page_text import render_page
from rushlight.catalogue.schemas.details import describe
from rushlight.catalogue.text import clip, to_json
from rushlight.gateway.calls import Call, Question, Result, text_block
from rushlight.gateway.door.arguments import operation_arguments, read_arguments, recorded
from rushlight.gateway.door.builtins import BUILTINS, UPLOAD, builtin_validator
from rushlight.gateway.door.descriptors import CALL, CALL_READ
from rushlight.gateway.door.edition import Edition, Prepared
from rushlight.gateway.door.exchange import Exchange
from rushlight.gateway.door.exploring import META_KEY, annotated, unending
from rushlight.gateway.door.questions import Dialogue
from rushlight.gateway.observing.account import Account
from rushlight.gateway.results.kept import Reader


class UnknownTool(ToolError):
    """The name is absent, or hidden from this caller. A distinct refusal would confirm that it exists."""

    def __init__(self, name: str) -> None:
        super().__init__("unknown_tool", f"No tool is named {clip(name, 100)}. Find one with search_tools.")


class Door:
    """One request's way in."""

    __slots__ = ("_account", "_edition", "_exchange")

    def __init__(self, edition: Edition, exchange: Exchange, account: Account) -> None:
        self._edition, self._exchange, self._account = edition, exchange, account

    async def search(
        self, query: str, limit: int | None, cursor: str | None, *, explain: bool = False
    ) -> Result:
        edition, caller = self._edition, self._exchange.caller
        self._account.arguments = {"query": query[: edition.limits.query_bytes]}
        view = edition.guard.view(caller, edition.catalogue)
        pager = unending(edition.pager) if self._exchange.exploring else edition.pager
        page = await pager.page(view, edition.rankers, caller.identity, query, limit, cursor, explain)
        pages = max(1, len(page.hits) / edition.limits.default_hits)
        text = render_page(page, min(int(edition.limits.page_bytes * pages), edition.limits.reply_bytes))
        return Result([text_block(text)], meta={META_KEY: annotated(page, view)} if explain else None)

    async def details(self, name: str) -> str:
        if name in BUILTINS:
            return to_json(BUILTINS[name])
        name, drilled, pointer = name.partition("#")
        operation = await self._find(name)
        prepared = self._edition.prepare(operation)
        if prepared.details and not drilled:
            return prepared.details
        definition = prepared.definition
        details = describe(
            operation,
            prepared.description,
            definition.input_schema,
            definition.returns() if definition.returns else None,
            pointer if drilled else None,
            self._edition.limits.details_bytes,
        )
        if not drilled:
            prepared.details = details
        return details

    async def call(self, name: str, given: Any = None, *, reads_only: bool = False) -> Result | Question:
        edition, exchange, account = self._edition, self._exchange, self._account
        if name in BUILTINS:
            return await self._call_builtin(name, given)
        operation = await self._find(name)
        if reads_only and not operation.read_only:
            raise ToolError("denied", f"{name} is not known to be a read. Run it with call_tool.")
        prepared = edition.prepare(operation)
        if exchange.check_headers and prepared.header_schema:
            exchange.check_headers(name, prepared.header_schema)
        arguments = operation_arguments(
            given, prepared.definition.input_schema, edition.limits.argument_depth
        )
        call = recorded(name, arguments)  # Now, as the operation may change its arguments.
        prepared.validator.check(arguments)

        if edition.observer.audit and edition.observer.audit.keeps_arguments:
            account.arguments = copy.deepcopy(arguments)
        decision = await edition.guard.decide(exchange.caller, operation, arguments)
        account.rule = decision.reason
        if not decision.allowed:
            raise ToolError("denied", decision.message or "Policy does not allow these arguments.")
        dialogue = Dialogue(edition, exchange, operation, arguments)
        if decision.confirm and (question := await dialogue.confirm(decision.message)):
            return question
        account.approved = decision.confirm

        await edition.admission.enter(exchange.caller, operation, prepared.slots, edition.rates)
        try:
            outcome = await self._run(operation, prepared, arguments, dialogue)
        finally:
            edition.admission.leave(operation)
        if isinstance(outcome, Question):
            return await dialogue.relay(outcome)
        return await edition.bounder.bound(outcome, call, self._reader(), exchange.files)

    async def _find(self, name: str) -> Operation:
        account = self._account
        account.name = name
        operation = account.operation = self._edition.catalogue.find(name)
        if operation is None:
            raise UnknownTool(name)
        decision = await self._edition.guard.decide(self._exchange.caller, operation)
        account.rule = decision.reason
        if not decision.allowed:
            raise UnknownTool(name)
        return operation

    async def _run(
        self, operation: Operation, prepared: Prepared, arguments: JsonObject, dialogue: Dialogue
    ) -> Result | Question:
        exchange = self._exchange
        deadline = asyncio.get_running_loop().time() + prepared.timeout_seconds
        read_file = partial(exchange.files.read, exchange.caller.identity)
        answers, state = dialogue.for_operation()
        call = Call(
            arguments, exchange.caller, deadline, read_file, exchange.progress, exchange.trace, answers, state
        )
        call.can_ask = not exchange.cannot_ask
        timer = asyncio.timeout_at(deadline)
        try:
            async with timer:
                return await prepared.definition.handler(call)
        except TimeoutError:
            if not timer.expired():
                raise
        advice = (
            "Try again, or ask for less."
            if operation.read_only
            else "It may have run: check before repeating."
        )
        message = f"No answer within {prepared.timeout_seconds:g} s. {advice}"
        raise ToolError("timeout", message, retryable=operation.read_only)

    async def _call_builtin(self, name: str, given: Any) -> Result:
        arguments = read_arguments(given, self._edition.limits.argument_depth)
        self._account.name = name
        builtin_validator(name).check(arguments)
        reader = self._reader()
        if name == UPLOAD:
            files = self._exchange.files
            how = files.explain_upload(reader.owner, arguments.get("name"), arguments.get("media_type"))
            return Result.of_text(to_json(how))
        kept = self._edition.bounder.kept
        return await kept.read(reader, arguments["cursor"], arguments.get("select"), self._still_allowed)

    async def _still_allowed(self, call: bytes) -> bool:
        name, arguments = msgspec.json.decode(call)
        self._account.action = "read"
        try:
            operation = await self._find(name)
        except UnknownTool:
            return False
        decision = await self._edition.guard.decide(self._exchange.caller, operation, arguments)
        self._account.rule = decision.reason
        return decision.allowed

    def _reader(self) -> Reader:
        through = CALL_READ if self._edition.settings.read_tool else CALL
        return Reader(self._exchange.caller.identity, None if self._exchange.direct else through)
