"""The call path, which every call of an operation takes: authorise, approve, invoke and deliver."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import Struct

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.names import listed_name
from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.catalogue.schemas.brief import signature
from rushlight.catalogue.schemas.structure import mapping
from rushlight.catalogue.text import clip, encode_json, from_json
from rushlight.gateway.calls import Blob, Call, Question, Result
from rushlight.gateway.sources.credentials.base import SignInRequired
from rushlight.gateway.sources.masking import run_masked
from rushlight.gateway.sources.retry import MAY_HAVE_RUN, Fate, retryable
from rushlight.gateway.system.byte_budget import FREE_BYTES, current_holder
from rushlight.gateway.system.deadlines import Deadline
from rushlight.gateway.system.masking import masking_for
from rushlight.gateway.tools import default_select
from rushlight.gateway.tools.approval import approval_of
from rushlight.gateway.tools.approval_links import HeldCall, ask_by_link
from rushlight.gateway.tools.arguments import operation_arguments, recorded
from rushlight.gateway.tools.elicitation import Elicitation
from rushlight.gateway.tools.fixed_arguments import FixedArguments, UnusableClaim
from rushlight.gateway.tools.judgement import judge
from rushlight.gateway.tools.listed_names import listed_arguments, real_name
from rushlight.gateway.tools.paging.note import PageNotes, may_be_a_page
from rushlight.gateway.tools.paging.parameters import Position
from rushlight.gateway.tools.request import ToolRequest
from rushlight.gateway.tools.results.redaction import redacted, without_text
from rushlight.gateway.tools.sign_in import check_connected
from rushlight.gateway.tools.snapshot import PreparedOperation
from rushlight.gateway.tools.suggestions import suggestions
from rushlight.gateway.tools.validation import validate
from rushlight.policies.hook import Decision

_JUDGED_AT_ONCE = 50


class UnknownTool(ToolError):
    """The name is absent, or hidden from this caller. A distinct refusal would confirm that it exists."""

    def __init__(self, name: str, nearest: Sequence[str] = ()) -> None:
        advice = f"Nearest: {', '.join(nearest)}. Or find" if nearest else "Find"
        super().__init__(
            "unknown_tool", f"No tool is named {clip(name, 100)}. {advice} one with search_tools."
        )


class Denied(ToolError):
    """The policy refuses these arguments, on an operation that the caller can see."""

    def __init__(self, decision: Decision) -> None:
        super().__init__("denied", decision.message or "Policy does not allow these arguments.")
        self.decision = decision


class AuthorizedCall(Struct):
    """A call that is valid and that the policy allows, though a person may still have to approve it."""

    operation: Operation
    prepared: PreparedOperation
    arguments: JsonObject
    record: bytes
    """The name and arguments as JSON."""
    decision: Decision
    elicitation: Elicitation
    carried: Mapping[str, str]

    @property
    def kept_record(self) -> bytes:
        """By which a kept result is judged again: `record`, and any fields that the result is without."""
        if not self.decision.redactions:
            return self.record
        return b"%b,%b]" % (self.record[:-1], encode_json(sorted(self.decision.redacted)))


async def call_operation(
    request: ToolRequest, name: str, given: Any, *, carried: Mapping[str, str] | None = None
) -> Result | Question:
    """The four steps in order. After a `Question`, the same call comes again with the answers."""
    return await carry_out(request, await authorize(request, name, given, carried=carried))


async def carry_out(request: ToolRequest, call: AuthorizedCall) -> Result | Question:
    """The steps after `authorize`."""
    is_asked_about = call.decision.confirm or call.elicitation.has_begun
    if is_asked_about and (question := await approve(request, call, by_link=True)):
        return question
    with request.snapshot.budget.holding(request.context.caller.identity):
        outcome = await invoke(request, call)
        return outcome if isinstance(outcome, Question) else await deliver(request, call, outcome)


async def authorize(
    request: ToolRequest, name: str, given: Any, *, carried: Mapping[str, str] | None = None
) -> AuthorizedCall:
    """Find the operation, validate or mend its arguments, and ask the policy. Raises `ToolError`."""
    snapshot, context = request.snapshot, request.context
    operation = await find(request, name)
    if request.reads_only and not operation.read_only:
        raise ToolError("denied", f"{name} is not known to be a read. Run it with call_tool.")
    prepared = snapshot.prepare(operation)
    if request.is_listed:
        request.spelling = listed_arguments(prepared)
    if context.check_headers and prepared.header_schema:
        # A header has to agree with its argument in whichever spelling that came.
        context.check_headers(name, request.spelling.among(mapping(given)).schema(prepared.header_schema))
    arguments = await operation_arguments(
        given, prepared.definition.input_schema, snapshot.limits.argument_depth
    )
    if request.is_listed and request.spelling:
        arguments = request.spelling.to_real(arguments)
    if prepared.fixed:
        arguments = await _with_fixed(request, prepared, prepared.fixed, arguments)
        carried = prepared.fixed.carried(carried or {})
    # What is carried is sent too, so rules, the person and the audit log see it among the arguments.
    judged = {**carried, **arguments} if carried else arguments
    record = recorded(operation.name, judged)  # Now, as the operation may change its arguments.
    if (
        not prepared.fixed
        and (mended := await validate(request, prepared.validator, arguments)) is not arguments
    ):
        arguments, judged = mended, {**(carried or {}), **mended}
        record = recorded(operation.name, judged)

    if snapshot.events.keeps_arguments:
        request.event.arguments = from_json(record)[1]
    decision = await judge(snapshot, context.caller, operation, judged, reads_only=request.reads_only)
    request.event.rule = decision.reason
    if not decision.allowed:
        raise Denied(decision)
    elicitation = Elicitation(snapshot, context, operation, judged)
    return AuthorizedCall(operation, prepared, arguments, record, decision, elicitation, carried or {})


async def _with_fixed(
    request: ToolRequest, prepared: PreparedOperation, fixed: FixedArguments, arguments: JsonObject
) -> JsonObject:
    """Valid arguments, with the fixed values among them. Raises `ToolError`."""
    caller = request.context.caller
    try:
        arguments = fixed.applied(arguments, caller)
        mended = await validate(request, prepared.validator, arguments)
        # Mending may have renamed a key, or made a new object.
        return arguments if mended is arguments else fixed.applied(mended, caller)
    except UnusableClaim as error:
        request.event.rule = reason = "an override fixes an argument to a claim"
        raise Denied(Decision(False, str(error), reason=reason)) from None
    except ToolError as error:
        error.extra |= {"signature": signature(prepared.name, fixed.shown)}
        raise


async def approve(request: ToolRequest, call: AuthorizedCall, *, by_link: bool = False) -> Question | None:
    """The question that a person must answer first, or None if the call may run. Raises `ToolError`.

    `by_link` is for a tool call, since only that can be followed by a call of `resume`.
    """
    elicitation, operation = call.elicitation, call.operation
    await elicitation.finish_sign_in()
    if not call.decision.confirm or await elicitation.is_approved():
        request.event.approved = elicitation.approved
        return None
    shown = {**call.carried, **call.arguments}
    approval = approval_of(request, operation, [shown], call.decision.message, by_link=by_link)
    try:
        await check_connected(request.snapshot, request.context, operation.source)
    except SignInRequired as error:
        return await elicitation.ask_to_sign_in(error)
    if request.context.cannot_ask:
        raise await ask_by_link(request, approval, HeldCall(call.record, dict(call.carried)))
    return await elicitation.ask(approval)


async def invoke(request: ToolRequest, call: AuthorizedCall, *, wait: bool = False) -> Result | Question:
    """Admit the call and run it under its deadline. The result is whole, of any size. Raises `ToolError`."""
    admission, caller = request.snapshot.admission, request.context.caller
    rates = request.snapshot.rates
    if call.elicitation.has_begun and await call.elicitation.was_counted():
        rates = []
    await admission.enter(caller, call.operation, call.prepared.slots, rates, wait=wait)
    try:
        running = _run(request, call)
        outcome = await (redacted(running, call.decision.redacted) if call.decision.redactions else running)
    except SignInRequired as error:
        return await call.elicitation.ask_to_sign_in(error)
    finally:
        admission.leave(caller, call.operation)
    if isinstance(outcome, Result) and (size := _size(outcome)) > FREE_BYTES and (holder := current_holder()):
        holder.at_least(size)  # Some sources give a result in one piece, with no reader to charge for it.
    return await call.elicitation.relay(outcome) if isinstance(outcome, Question) else outcome


async def deliver(request: ToolRequest, call: AuthorizedCall, result: Result) -> Result:
    """Select from the result, fit it into one reply, and keep what is left over for `read_result`."""
    if may_be_a_page(call.prepared.paging, result):
        result = replace(result, note=result.note | await paging_note(request, call, result))
    select = request.select
    if not select and (select := call.prepared.select):
        result = await default_select.noted(request, call.kept_record, result, select)
    return await request.snapshot.limiter.bound(
        result, call.kept_record, request.reader, request.context.files, select
    )


async def paging_note(request: ToolRequest, call: AuthorizedCall, result: Result) -> JsonObject:
    """For a result that `may_be_a_page`. Empty unless the list may go on."""
    # From the record, since the operation may have changed the arguments that it was given.
    given = {key: value for key, value in from_json(call.record)[1].items() if key not in call.carried}
    given = call.prepared.fixed.removed(given) if call.prepared.fixed else given
    snapshot = request.snapshot
    tool = listed_name(call.operation.name, snapshot.settings.max_name_length)
    notes = PageNotes(
        request.reader, request.select, snapshot.sealer, snapshot.limits, tool, request.spelling
    )
    with masking_for(request.context.caller.identity):
        return await notes.note(call.prepared.paging, result, Position(given, call.carried))


async def find(request: ToolRequest, name: str) -> Operation:
    """The operation of that name, if the caller may see it. Raises `UnknownTool`, with suggestions."""
    if operation := await find_visible(request, name):
        return operation
    # In Direct mode the client has the whole list, and gets an error of the protocol instead.
    raise UnknownTool(name, () if request.context.direct else await suggestions(request, name))


async def find_visible(request: ToolRequest, name: str) -> Operation | None:
    """None if the name is absent or hidden, which only `request.event` tells apart."""
    event = request.event
    event.name = await real_name(request.snapshot, name)
    operation = event.operation = request.snapshot.catalogue.find(event.name)
    if operation and not request.snapshot.hooks.is_empty:
        decision = await request.snapshot.hooks.decide(request.context.caller, operation)
        event.rule = decision.reason
        if not decision.allowed:
            return None
    return operation


async def still_allowed(request: ToolRequest, record: bytes) -> bool:
    """Whether the policy would allow an earlier call now, or a script's list of calls, and redact no more."""
    calls = from_json(record)
    calls = [calls] if calls and isinstance(calls[0], str) else calls
    for number, (name, arguments, *removed) in enumerate(calls, 1):
        if not (operation := await find_visible(request, name)):
            return False
        decision = await judge(request.snapshot, request.context.caller, operation, arguments)
        request.event.rule = decision.reason
        if not decision.allowed or decision.redacted.difference(*removed):
            return False
        if number % _JUDGED_AT_ONCE == 0:
            await asyncio.sleep(0)
    return True


def _size(result: Result) -> int:
    size = 0
    for block in result.content:
        if isinstance(block, Blob):
            size += len(block.data)
        else:
            held = block["resource"] if block["type"] == "resource" else block
            size += len(held.get("text") or held.get("data") or held.get("blob") or "")
    return size


async def _run(request: ToolRequest, call: AuthorizedCall) -> Result | Question:
    context, seconds = request.context, call.prepared.timeout_seconds
    deadline = Deadline(seconds)
    read_file = partial(context.files.read, context.caller.identity)
    answers, state = call.elicitation.for_operation()
    given = Call(
        call.arguments,
        context.caller,
        deadline.when,
        read_file,
        without_text(context.progress) if call.decision.redactions else context.progress,
        request.event.trace,
        answers,
        state,
        not context.cannot_ask,
        call.carried,
    )
    context.sent_write |= not call.operation.read_only
    availability = call.prepared.availability
    try:
        with deadline:
            outcome = await run_masked(call.prepared.definition.handler, given)
    except ToolError as error:
        availability.failed(error)
        raise
    except TimeoutError:
        if not deadline.expired:
            raise
    else:
        availability.up()
        return outcome
    safe = call.operation.read_only
    advice = "Try again, or ask for less." if safe else MAY_HAVE_RUN
    message = f"No answer within {seconds:g} s. {advice}"
    late = ToolError("timeout", message, retryable=retryable(Fate.MAY_HAVE_RUN, safe=safe))
    availability.failed(late)
    raise late
