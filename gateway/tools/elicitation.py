"""Questions to the person, and the sealed state that ties an answer to one caller and one call."""

import hashlib
from contextlib import suppress

import msgspec

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.catalogue.text import encode_json
from rushlight.gateway.calls import Question
from rushlight.gateway.sources.credentials.base import SignInRequired
from rushlight.gateway.store.base import why_not_kept
from rushlight.gateway.tools.approval import CONFIRM, Approval, check_approved
from rushlight.gateway.tools.request import BadRequest, RequestContext
from rushlight.gateway.tools.sign_in import SIGN_IN, sign_in_asks, wait_until_connected
from rushlight.gateway.tools.snapshot import Snapshot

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
    signing_in: bool = False
    """The gateway asked the person to connect their account."""


class CannotAsk(ToolError):
    """An operation began and asked a question, which this client cannot put to the person."""


class Elicitation:
    """One call's side of the exchange of questions and answers."""

    def __init__(
        self, snapshot: Snapshot, context: RequestContext, operation: Operation, arguments: JsonObject
    ) -> None:
        self._snapshot, self._context, self._operation = snapshot, context, operation
        self._arguments = arguments
        self._state: _State | None = None
        self.approved = False
        self._redeemed = False
        if context.state is not None:
            try:
                self._state = _State(*snapshot.sealer.open(context.state, _PURPOSE, self._binding()))
            except ToolError:
                raise _stale(BadRequest if context.client_holds_state else ToolError) from None

    @property
    def has_begun(self) -> bool:
        """Whether the person has been asked anything about this call."""
        return self.approved or self._state is not None

    def for_operation(self) -> tuple[JsonObject, str | None]:
        """The answers to the operation's own question, and that question's state."""
        if self._state is None:
            # The protocol lets a client answer ahead. The missing state tells the operation so.
            return {} if self._context.cannot_ask else dict(self._context.answers), None
        if self._state.confirming or self._state.signing_in:
            return {}, None
        return dict(self._context.answers), self._state.inner

    async def is_approved(self) -> bool:
        """Whether a person has approved. An approval is spent here."""
        if self.approved:
            return True
        state = self._state
        answer = self._context.answers.get(CONFIRM) if state and state.confirming else None
        if state is None or not (answer or state.approved):
            return False
        # Spent by a refusal too, so that it cannot be answered again with a yes.
        if not await self._redeem(state):
            raise _stale()
        if answer:
            check_approved(answer)
        self.approved = True
        return True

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
            raise CannotAsk(
                "denied", f"This tool has a question for the user, but {self._context.cannot_ask}."
            )
        rounds = self._state.rounds + 1 if self._state else 1
        state = _State(None, False, self.approved, question.state, list(question.asks), rounds)
        try:
            state.ticket = await self._issue() if self.approved or self._snapshot.rates else None
        except ToolError as error:
            if self.approved:  # Otherwise all that is lost is that the answer is counted as a call.
                message = f"The tool began, but its question cannot be asked: {why_not_kept(error)}"
                raise ToolError(error.code, message, retryable=self._operation.read_only) from None
        return Question(question.asks, self._sealed(state))

    async def ask(self, approval: Approval) -> Question:
        return Question(approval.asks(), self._sealed(_State(await self._issue(), True, False, None, [], 0)))

    async def ask_to_sign_in(self, error: SignInRequired) -> Question:
        """Asks once in a call, and keeps an approval for afterwards. Otherwise it raises `error`."""
        # An operation that has asked a question has begun, and must not be started again unseen.
        is_late = self._state is not None and not self._state.confirming
        if is_late or not (asks := sign_in_asks(self._snapshot, self._context, error.source)):
            raise error
        ticket = await self._issue() if self.approved else None
        return Question(asks, self._sealed(_State(ticket, False, self.approved, None, [], 0, True)))

    async def finish_sign_in(self) -> None:
        """If the person was asked to connect their account, gives them time to. Raises `declined`."""
        if not (self._state and self._state.signing_in):
            return
        action = self._context.answers.get(SIGN_IN, {}).get("action")
        if action == "decline":
            await self._redeem(self._state)
            raise ToolError("declined", "The user chose not to connect. Do not repeat the call unless asked.")
        if action == "accept":
            await wait_until_connected(self._snapshot, self._context, self._operation.source)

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
