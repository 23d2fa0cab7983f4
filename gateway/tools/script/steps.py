"""`call`, `call_all` and `call_each`, on the one call path. Each inner call has an event of its own."""

import asyncio
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import clip, encode_json, from_json, to_json
from rushlight.gateway.calls import STILL_OPEN, Question, Result, ignore_progress
from rushlight.gateway.events.event import RequestEvent
from rushlight.gateway.tools.approval import approval_of
from rushlight.gateway.tools.call import AuthorizedCall, UnknownTool, authorize, invoke, paging_note
from rushlight.gateway.tools.failures import failure_of
from rushlight.gateway.tools.paging.all_pages import all_items
from rushlight.gateway.tools.paging.note import may_be_a_page
from rushlight.gateway.tools.request import ToolRequest
from rushlight.gateway.tools.sandbox.interpreter import Step
from rushlight.gateway.tools.script.state import ScriptState, Writes
from rushlight.gateway.tools.script.stops import Ended, Paused, ends_script, had_no_effect
from rushlight.gateway.tools.script.values import value_of
from rushlight.gateway.tools.sign_in import check_connected

_READS_AT_ONCE = 8
_AUTHORIZED_AT_ONCE = 50
_MAX_VALUES = 300_000  # In one step's arguments, by their punctuation. More would hold up other callers.


class _Inner(Struct):
    position: int
    request: ToolRequest
    call: AuthorizedCall


class Steps:
    """Carries out the steps of one run of a script, from its start or from a pause."""

    def __init__(self, request: ToolRequest, state: ScriptState) -> None:
        self._outer, self._state = request, state
        self._recorded_bytes = sum(map(len, state.records))

    async def take(self, step: Step) -> bytes:
        """The step's value as JSON. Raises `ToolError`, `Ended` or `Paused`."""
        is_large = len(step.arguments) > self._outer.snapshot.limits.message_bytes
        if is_large or sum(map(step.arguments.count, ",[{")) > _MAX_VALUES:
            raise ToolError("too_large", "These arguments are too large. Nothing was sent.")
        try:
            given = from_json(step.arguments)
        except (ValueError, RecursionError):
            raise ToolError("invalid_arguments", "The arguments are not plain JSON.") from None
        is_each = step.function == "call_each"
        if is_each and not isinstance(given, list):
            raise ToolError("invalid_arguments", "call_each takes a list, with the arguments of each call.")
        batch = given if is_each else [given]
        results = self._state.batch.results
        self._check_room(len(batch) - len(results))
        calls = []
        for position in (position for position in range(len(batch)) if position not in results):
            if position % _AUTHORIZED_AT_ONCE == _AUTHORIZED_AT_ONCE - 1:
                await asyncio.sleep(0)
            try:
                calls.append(await self._authorize(position, step.name, batch[position]))
            except ToolError as error:
                raise (
                    _in_batch(error, position, len(batch), f"{len(results)} ran") if is_each else error
                ) from None
        if step.function != "call_all" or calls[0].call.operation.read_only:  # Else it is refused below.
            await self._approve(calls)
        if step.function == "call_all":
            return await self._all_pages(calls[0])
        await self._run_batch(calls, len(batch) if is_each else 0)
        if questions := self._state.batch.questions:
            raise self._question(min(questions))
        return b"[%b]" % b",".join(results[n] for n in range(len(batch))) if is_each else results[0]

    async def _authorize(
        self, position: int, name: str, given: Any, carried: Mapping[str, str] | None = None
    ) -> _Inner:
        outer, state = self._outer, self._state
        context = replace(
            outer.context,
            answers={},
            state=None,
            progress=ignore_progress,
            client_holds_state=False,
            check_headers=None,
            opens_links=False,
        )
        if position == state.asked and position in state.batch.questions and outer.context.answers:
            context.answers, context.state = outer.context.answers, state.batch.questions.pop(position)[1]
        event = RequestEvent(context.caller, "call", script=state.id, trace=outer.event.trace)
        request = ToolRequest(outer.snapshot.latest(), context, event, state.reads_only)
        try:
            return _Inner(position, request, await authorize(request, name, given, carried=carried))
        except Exception as raised:
            error = failure_of(request, raised)
            request.snapshot.events.emit(event)
            if event.operation and not event.operation.read_only and not isinstance(error, UnknownTool):
                state.writes.failed.append(Writes.label(name, to_json(given)))
            raise error from None

    async def _approve(self, calls: list[_Inner]) -> None:
        state = self._state
        asking = next((inner for inner in calls if inner.call.decision.confirm), None)
        if asking is None or state.batch.approved == asking.call.operation.origin:
            return
        request, operation = asking.request, asking.call.operation
        shown, message = [inner.call.arguments for inner in calls], asking.call.decision.message
        try:
            approval = approval_of(request, operation, shown, message, written=state.writes.summary())
            await check_connected(request.snapshot, request.context, operation.source)
            request.event.outcome = "asked"
        except ToolError as error:
            raise Ended(failure_of(request, error)) from None
        finally:
            request.snapshot.events.emit(request.event)
        state.asked, state.shown = None, operation.origin
        raise Paused(approval.asks(), approval)

    async def _run_batch(self, calls: list[_Inner], size: int) -> None:
        """Reads run side by side. Writes go in order, and stop at a question or a failure."""
        batch, limits = self._state.batch, self._outer.snapshot.limits
        is_read = all(inner.call.operation.read_only for inner in calls)
        waiting = iter([inner for inner in calls if inner.position not in batch.questions])
        failures: dict[int, ToolError | Ended] = {}
        held = sum(map(len, batch.results.values()))

        async def work() -> None:
            nonlocal held
            while not failures and (is_read or not batch.questions) and (inner := next(waiting, None)):
                try:
                    inner = await self._up_to_date(inner)
                    with inner.request.snapshot.budget.holding(inner.request.context.caller.identity):
                        if isinstance(result := await self._run(inner), Result):
                            batch.results[inner.position] = value = await value_of(inner.request, result)
                            await self._note_if_partial(inner, result)
                            if (held := held + len(value)) > limits.result_bytes:
                                raise ToolError(
                                    "too_large", f"The results are over {limits.result_bytes:,} bytes."
                                )
                except (ToolError, Ended) as failure:
                    failures[inner.position] = failure

        if is_read and len(calls) > 1:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(len(calls), _READS_AT_ONCE)):
                    group.create_task(work())
        else:
            await work()
        for position, failure in sorted(
            failures.items(), key=lambda item: (isinstance(item[1], ToolError), item[0])
        ):
            if isinstance(failure, Ended) or not size:
                raise failure
            raise _in_batch(
                failure, position, size, "" if is_read else f"{len(batch.results)} ran; the rest did not"
            )

    async def _up_to_date(self, inner: _Inner) -> _Inner:
        """A batch can take minutes, and a reload's restrictions apply at once."""
        if inner.request.snapshot is self._outer.snapshot.latest() or inner.request.context.state:
            return inner
        again = await self._authorize(inner.position, inner.call.operation.name, inner.call.arguments)
        before, now = inner.call.operation, again.call.operation
        is_unapproved = again.call.decision.confirm and self._state.batch.approved != now.origin
        if is_unapproved or (before.origin, before.read_only) != (now.origin, now.read_only):
            raise Ended(
                ToolError("denied", "The rules or the operation changed while the calls were running.")
            )
        return again

    async def _note_if_partial(self, inner: _Inner, result: Result) -> None:
        name, partial = inner.call.operation.name, self._state.partial
        if STILL_OPEN in result.note:
            self._state.open_streams.add(name)
        if (
            name not in partial
            and may_be_a_page(inner.call.prepared.paging, result)
            and await paging_note(inner.request, inner.call, result)
        ):
            partial.add(name)

    async def _all_pages(self, first: _Inner) -> bytes:
        request, call = first.request, first.call

        async def fetch(arguments: JsonObject, carried: Mapping[str, str]) -> Result:
            inner = await self._authorize(0, call.operation.name, arguments, carried)
            # An approval of the list covers its pages.
            if inner.call.decision.confirm and not call.decision.confirm:
                raise ToolError("denied", "A later page needs approval. Read the pages with call.")
            with inner.request.snapshot.budget.holding(request.context.caller.identity):
                result = await self._run(inner)
            if isinstance(result, Question):
                self._state.batch.questions.clear()
                raise ToolError("denied", "This tool has a question for the user. Read its pages with call.")
            return result

        return await all_items(
            call.operation, call.prepared, call.arguments, fetch, request.snapshot.limits.result_bytes
        )

    async def _run(self, inner: _Inner) -> Result | Question:
        request, call, state = inner.request, inner.call, self._state
        self._count(call)
        request.event.approved = call.decision.confirm
        name, writes, is_write = call.operation.name, state.writes, not call.operation.read_only
        label = Writes.label(name, call.record[len(name) + 4 : -1][:500].decode(errors="ignore"))
        if is_write:
            writes.unknown.append(label)
            self._outer.context.sent_write = True
        with request.snapshot.events.observe(request.event):
            try:
                outcome = await invoke(request, call, wait=True)
            except Exception as raised:
                error = failure_of(request, raised)
                if is_write and had_no_effect(error):
                    writes.failed.append(writes.unknown.pop())
                raise (Ended(error) if ends_script(error) or _was_refused(inner) else error) from None
            failed = isinstance(outcome, Result) and outcome.is_error
            request.event.outcome = "asked" if isinstance(outcome, Question) else "failed" if failed else "ok"
        if is_write and not _was_refused(inner):  # Else only the operation knows what it did.
            writes.unknown.pop()
            if failed:
                writes.failed.append(label)
            elif isinstance(outcome, Result):
                writes.done[name] = writes.done.get(name, 0) + 1
        if _was_refused(inner):
            raise Ended(ToolError("declined", "The user declined a question. Do not repeat it unless asked."))
        if isinstance(outcome, Question):
            state.batch.questions[inner.position] = encode_json(outcome.asks), outcome.state or ""
        elif failed:
            texts = (block.get("text", "") for block in outcome.content if isinstance(block, dict))
            raise ToolError("upstream_error", clip(" ".join(text[:2_000] for text in texts), 1_000))
        await self._outer.context.progress(state.calls, None, name)
        return outcome

    def _count(self, call: AuthorizedCall) -> None:
        self._check_room(1)
        self._state.calls += 1
        if (record := call.kept_record) not in self._state.records:
            self._recorded_bytes += len(record)
            if self._recorded_bytes > (most := self._outer.snapshot.limits.result_bytes):
                raise Ended(ToolError("too_large", f"A script's arguments may add up to {most:,} bytes."))
            self._state.records.add(record)

    def _check_room(self, calls: int) -> None:
        if self._state.calls + calls > (most := self._outer.snapshot.limits.script_calls):
            raise Ended(
                ToolError(
                    "too_large", f"A script makes at most {most:,} calls. Narrow the work, or split it."
                )
            )

    def _question(self, position: int) -> Paused:
        self._state.asked = position
        asks, summary = from_json(self._state.batch.questions[position][0]), self._state.writes.summary()
        return Paused(
            {key: ask | {"message": f"{summary}\n\n{ask.get('message', '')}"} for key, ask in asks.items()}
        )


def _in_batch(error: ToolError, position: int, size: int, ran: str) -> ToolError:
    message = f"call {position + 1} of {size}{ran and f' ({ran})'}: {error.message}"
    return ToolError(error.code, message, retryable=error.retryable, **error.extra)


def _was_refused(inner: _Inner) -> bool:
    return any(answer.get("action") != "accept" for answer in inner.request.context.answers.values())
