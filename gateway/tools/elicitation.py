"""Questions to the person, and the sealed state that ties an answer to one caller and one call."""

import hashlib
import json
import secrets

import msgspec

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.gateway.calls import Question
from rushlight.gateway.tools.request import BadRequest, RequestContext
from rushlight.gateway.tools.snapshot import Snapshot

_CONFIRM = "confirm"
_PURPOSE = "question"


class _State(msgspec.Struct, array_like=True):
    nonce: str
    confirming: bool
    """The gateway asked for an approval. Otherwise the operation itself asked."""
    approved: bool
    """The call was approved before the operation asked its own question."""
    inner: str | None


class Elicitation:
    """One call's side of the exchange of questions and answers."""

    def __init__(
        self, snapshot: Snapshot, context: RequestContext, operation: Operation, arguments: JsonObject
    ) -> None:
        self._snapshot, self._context, self._operation = snapshot, context, operation
        self._arguments = arguments
        self._state: _State | None = None
        self._approved = False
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
        ttl = self._snapshot.limits.approval_seconds + 60  # Replicas' clocks differ.
        store = self._snapshot.store
        # A store that has forgotten the question, as after a restart, would have forgotten its answer too.
        if (
            await store.count(f"approval:{state.nonce}", ttl) > 1
            or await store.read(f"asked:{state.nonce}") is None
        ):
            raise _stale()
        if answer and not (
            answer["action"] == "accept" and (answer.get("content") or {}).get(_CONFIRM) is True
        ):
            raise ToolError("declined", "The user did not approve this call. Do not repeat it unless asked.")
        self._approved = True
        return None

    async def relay(self, question: Question) -> Question:
        if self._context.cannot_ask:
            raise ToolError(
                "denied", f"This tool has a question for the user, but {self._context.cannot_ask}."
            )
        return Question(question.asks, await self._sealed(confirming=False, inner=question.state))

    async def _ask_approval(self, message: str | None) -> Question:
        if self._context.cannot_ask:
            raise ToolError("denied", f"A person must approve this call, but {self._context.cannot_ask}.")
        shown = _visible(json.dumps(self._arguments, indent=2, ensure_ascii=False))
        if len(shown) > self._snapshot.limits.approval_characters:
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
        return Question({_CONFIRM: ask}, await self._sealed(confirming=True, inner=None))

    async def _sealed(self, *, confirming: bool, inner: str | None) -> str:
        state = _State(secrets.token_urlsafe(12), confirming, self._approved, inner)
        if confirming or self._approved:
            owner, seconds = self._context.caller.identity, self._snapshot.limits.approval_seconds
            await self._snapshot.store.keep(owner, f"asked:{state.nonce}", b"?", seconds)
        return self._snapshot.sealer.seal(
            state, _PURPOSE, self._binding(), self._snapshot.limits.approval_seconds
        )

    def _binding(self) -> str:
        call = (self._operation.name, self._operation.origin, self._arguments)
        return (
            hashlib.sha256(msgspec.json.encode(call, order="sorted")).hexdigest()
            + self._context.caller.identity
        )


def _stale(kind: type[ToolError] = ToolError) -> ToolError:
    return kind("denied", "That answer has expired, was used, or belongs to another call. Call again.")


def _visible(text: str) -> str:
    """Escapes the characters that would hide or reorder what the person is approving."""
    return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)
