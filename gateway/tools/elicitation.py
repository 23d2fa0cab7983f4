"""Questions to the person, and the sealed state that ties an answer to one caller and one call."""

import hashlib
import json
from contextlib import suppress

import msgspec

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.catalogue.text import encode_json
from rushlight.gateway.calls import Question
from rushlight.gateway.store.base import why_not_kept
from rushlight.gateway.tools.request import BadRequest, RequestContext
from rushlight.gateway.tools.snapshot import Snapshot

_CONFIRM = "confirm"
_PURPOSE = "question 2"


_FREE_ANSWERS = 20  # For one call. An operation that asks more is going round in circles.
_SORTED_BYTES = 1_000_000  # Larger arguments must come back in the same order, as sorting would stall.

_encode_sorted = msgspec.json.Encoder(decimal_format="number", order="sorted").encode


class _State(msgspec.Struct, array_like=True):
    ticket: str | None
    """From the store, if this state is worth something and so may be used only once."""
    confirming: bool
    """The gateway asked for an approval. Otherwise the operation itself asked."""
    approved: bool
    """The call was approved before the operation asked its own question."""
    inner: str | None
    asked: list[str]
    """The keys of the operation's question."""
    rounds: int
    """How many questions the operation has asked."""


class Elicitation:
    """One call's side of the exchange of questions and answers."""

    def __init__(
        self, snapshot: Snapshot, context: RequestContext, operation: Operation, arguments: JsonObject
    ) -> None:
        self._snapshot, self._context, self._operation = snapshot, context, operation
        self._arguments = arguments
        self._state: _State | None = None
        self._approved = False
        self._redeemed = False
        if context.state is not None:
            try:
                self._state = _State(*snapshot.sealer.open(context.state, _PURPOSE, self._binding()))
            except ToolError:
                raise _stale(BadRequest if context.client_holds_state else ToolError) from None

    def for_operation(self) -> tuple[JsonObject, str | None]:
        """The answers to the operation's own question, and that question's state."""
        if self._state is None:
            # The protocol lets a client answer ahead. The missing state tells the operation so.
            return {} if self._context.cannot_ask else dict(self._context.answers), None
        if self._state.confirming:
            return {}, None
        return dict(self._context.answers), self._state.inner

    async def confirm(self, message: str | None) -> Question | None:
        """The question to ask first, or None once a person has approved. An approval is spent here."""
        state = self._state
        answer = self._context.answers.get(_CONFIRM) if state and state.confirming else None
        if state is None or not (answer or state.approved):
            return await self._ask_approval(message)
        # Spent by a refusal too, so that it cannot be answered again with a yes.
        if not await self._redeem(state):
            raise _stale()
        if answer and not (
            answer["action"] == "accept" and (answer.get("content") or {}).get(_CONFIRM) is True
        ):
            raise ToolError("declined", "The user did not approve this call. Do not repeat it unless asked.")
        self._approved = True
        return None

    async def was_counted(self) -> bool:
        """Whether this only answers the operation's question, in a call that the rate limits have counted.

        That is true once for each question. Any other use of its state counts as a new call.
        """
        state = self._state
        if state is None or state.confirming or state.rounds > _FREE_ANSWERS:
            return False
        if not self._context.answers.keys() >= set(state.asked):
            return False
        with suppress(ToolError):
            return await self._redeem(state)
        return False

    async def relay(self, question: Question) -> Question:
        if self._context.cannot_ask:
            raise ToolError(
                "denied", f"This tool has a question for the user, but {self._context.cannot_ask}."
            )
        rounds = self._state.rounds + 1 if self._state else 1
        state = _State(None, False, self._approved, question.state, list(question.asks), rounds)
        try:
            state.ticket = await self._issue() if self._approved or self._snapshot.rates else None
        except ToolError as error:
            if self._approved:  # Otherwise all that is lost is that the answer is counted as a call.
                message = f"The tool began, but its question cannot be asked: {why_not_kept(error)}"
                raise ToolError(error.code, message, retryable=self._operation.read_only) from None
        return Question(question.asks, self._sealed(state))

    async def _ask_approval(self, message: str | None) -> Question:
        if self._context.cannot_ask:
            raise ToolError("denied", f"A person must approve this call, but {self._context.cannot_ask}.")
        if (shown := _shown(self._arguments, self._snapshot.limits.approval_characters)) is None:
            # Showing only part would let the rest through unseen.
            raise ToolError(
                "denied", "A person must approve this call, and its arguments are too long to show."
            )
        operation = self._operation
        text = f"Run {operation.name} ({_visible(operation.origin)}) with these arguments?\n{shown}"
        field = {"type": "boolean", "title": "Run it"}
        ask = {
            "message": f"{message}\n\n{text}" if message else text,
            "requestedSchema": {"type": "object", "properties": {_CONFIRM: field}, "required": [_CONFIRM]},
        }
        return Question({_CONFIRM: ask}, self._sealed(_State(await self._issue(), True, False, None, [], 0)))

    async def _issue(self) -> str:
        seconds = self._snapshot.limits.approval_seconds
        return await self._snapshot.store.issue(self._context.caller.identity, seconds)

    async def _redeem(self, state: _State) -> bool:
        if not self._redeemed and state.ticket:
            self._redeemed = await self._snapshot.store.redeem(state.ticket)
        return self._redeemed

    def _sealed(self, state: _State) -> str:
        seconds = self._snapshot.limits.approval_seconds
        return self._snapshot.sealer.seal(state, _PURPOSE, self._binding(), seconds)

    def _binding(self) -> str:
        call = (self._operation.name, self._operation.origin, self._arguments)
        if len(encoded := encode_json(call)) <= _SORTED_BYTES:
            encoded = _encode_sorted(call)
        return hashlib.sha256(encoded).hexdigest() + self._context.caller.identity


def _stale(kind: type[ToolError] = ToolError) -> ToolError:
    return kind("denied", "That answer has expired, was used, or belongs to another call. Call again.")


def _shown(arguments: JsonObject, max_characters: int) -> str | None:
    """None if it is too long. Each step can only lengthen the text, so it is measured before the next."""
    compact = encode_json(arguments)
    if len(compact) > 4 * max_characters:
        return None
    indented = msgspec.json.format(compact, indent=2).decode()
    if len(indented) > max_characters:
        return None
    return text if len(text := _visible(indented)) <= max_characters else None


def _visible(text: str) -> str:
    """Escapes the characters that would hide or reorder what the person is approving."""
    return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)
