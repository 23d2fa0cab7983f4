"""Runs a script, from its start or from a pause, until it has a value, fails or has to ask."""

import asyncio

from msgspec.structs import replace

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import clip
from rushlight.gateway.calls import STILL_OPEN, Question, Result, text_block
from rushlight.gateway.system.deadlines import Deadline
from rushlight.gateway.tools.approval import CONFIRM, check_approved
from rushlight.gateway.tools.approval_links import HeldScript, ask_by_link
from rushlight.gateway.tools.call import still_allowed
from rushlight.gateway.tools.failures import failure_of
from rushlight.gateway.tools.request import ToolRequest
from rushlight.gateway.tools.sandbox.interpreter import Finished, Interpreter, ScriptError, Step
from rushlight.gateway.tools.script import pausing
from rushlight.gateway.tools.script.state import Batch, ScriptState, Writes
from rushlight.gateway.tools.script.steps import Steps
from rushlight.gateway.tools.script.stops import Ended, Paused

_MAX_PAUSES = 9  # The SDK's client gives up after ten rounds, and the script's report would be lost.
_NAMED_LISTS = 5
_PRINTED_IN_ERROR = 500


async def run_script(request: ToolRequest, code: str) -> Result | Question:
    """Whatever the outcome, it says which writes were done. Raises `ToolError`."""
    snapshot, context = request.snapshot, request.context
    request.event.arguments = {"code": code}
    # A script that is resumed may have written, so it must never be told to try again.
    is_resumed = context.state is not None
    context.sent_write |= is_resumed
    async with snapshot.sandbox.interpreter(
        context.caller.identity, snapshot.limits, wait=is_resumed
    ) as interpreter:
        if context.state is None:
            state = ScriptState(request.event.id, request.reads_only, Writes(), Batch())
        else:
            state = await pausing.resume(request, code, context.state)
            state.reads_only |= request.reads_only
        request.event.script, context.completed = state.id, state.writes.completed
        try:
            try:
                finished = await _run(request, state, interpreter, code)
            except Paused as paused:
                return await _pause(request, code, state, interpreter, paused)
            return await _deliver(request, state, finished, state.printed + interpreter.printed)
        except Exception as raised:
            error = failure_of(request, raised.error if isinstance(raised, Ended) else raised)
            raise _reported(error, state, state.printed + interpreter.printed) from None


async def _run(request: ToolRequest, state: ScriptState, interpreter: Interpreter, code: str) -> Finished:
    loop, most = asyncio.get_running_loop(), request.snapshot.limits.script_seconds
    began, failures = loop.time(), dict[str, ToolError]()
    try:
        with Deadline(most - state.seconds):
            stop = await (
                _restore(request, state, interpreter) if state.interpreter else interpreter.start(code)
            )
            steps = Steps(request, state)
            while isinstance(stop, Step):
                try:
                    going_on = interpreter.answer((await steps.take(stop)).decode())
                except ToolError as error:
                    failures[text := f"{clip(stop.name, 100)}: {error.message}"] = error
                    going_on = interpreter.fail(text)
                state.batch, state.asked = Batch(), None
                stop = await going_on
            return stop
    except TimeoutError:
        raise ToolError("timeout", f"The script ran for over {most:g} s. Split the work.") from None
    except ScriptError as error:
        if cause := failures.get(error.raised):
            raise ToolError(cause.code, str(error), retryable=cause.retryable, **cause.extra) from None
        raise ToolError("script_failed", str(error)) from None
    finally:
        state.seconds += loop.time() - began


async def _restore(request: ToolRequest, state: ScriptState, interpreter: Interpreter) -> Step | Finished:
    # An event of its own, since judging writes to it.
    judged = ToolRequest(request.snapshot, request.context, replace(request.event))
    if not await still_allowed(judged, state.record):
        state.printed = ""
        raise ToolError("denied", "The policy no longer allows a call that this script made.")
    if state.asked is None and (answer := request.context.answers.get(CONFIRM)):
        check_approved(answer)
        state.batch.approved = state.shown
    return await interpreter.restore(state.interpreter)


async def _pause(
    request: ToolRequest, code: str, state: ScriptState, interpreter: Interpreter, paused: Paused
) -> Question:
    if state.pauses >= _MAX_PAUSES:
        message = (
            f"A script asks the user at most {_MAX_PAUSES} times. Use call_each, which asks once for all."
        )
        raise ToolError("too_large", message)
    kept = replace(
        state,
        pauses=state.pauses + 1,
        printed=state.printed + interpreter.printed,
        interpreter=await interpreter.dump(),
    )
    token = await pausing.pause(request, code, kept)
    if not (paused.approval and request.context.cannot_ask):
        return Question(paused.asks, token)
    work = HeldScript(state.id, code, token)
    try:
        asked = await ask_by_link(request, paused.approval, work, state.writes.completed())
    except ToolError as error:
        raise pausing.cannot_pause(error) from None
    raise asked


async def _deliver(request: ToolRequest, state: ScriptState, finished: Finished, printed: str) -> Result:
    texts = [text for text in (finished.text, printed.removesuffix("\n") or None) if text is not None]
    note: JsonObject = {"completed": completed} if (completed := state.writes.completed()) else {}
    if state.partial:
        names = ", ".join(sorted(state.partial)[:_NAMED_LISTS])
        note["more"] = f"call gave just a page of {names}. For the whole list, use call_all."
    if state.open_streams:
        names = ", ".join(sorted(state.open_streams)[:_NAMED_LISTS])
        note[STILL_OPEN] = f"{names} gave just the events so far of a stream that has not ended."
    result = Result([text_block(text) for text in texts or ["null"]], note=note)
    limiter = request.snapshot.limiter
    return await limiter.bound(
        result, state.record, request.reader, request.context.files, None if printed else request.select
    )


def _reported(error: ToolError, state: ScriptState, printed: str) -> ToolError:
    extra, message = dict(error.extra), error.message
    if completed := state.writes.completed():
        extra["completed"] = completed
    if state.writes.had_effect:
        message = f"{message.removesuffix('.')}. Do not repeat the writes in completed."
    if printed:
        extra["printed"] = printed[-_PRINTED_IN_ERROR:]
    return ToolError(error.code, message, retryable=error.retryable and not state.writes.had_effect, **extra)
