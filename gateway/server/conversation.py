"""What a client can be asked, and putting a call's questions to it in the way of its protocol era."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.server.session import ServerSession
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from msgspec import Struct

from rushlight.catalogue.operation import JsonObject
from rushlight.gateway.calls import Question
from rushlight.gateway.server.http_scope import JSON_ONLY
from rushlight.gateway.server.trace import trace_in
from rushlight.gateway.tools.request import RequestContext
from rushlight.gateway.tools.snapshot import Snapshot
from rushlight.policies.caller import Caller

_NO_FORMS = "this client cannot ask the user (it does not support elicitation)"
_NO_SESSION = (
    "this client's protocol can ask the user only with [http] stateful = true on the gateway "
    "(with [auth.browser], approvals can go by link)"
)
_NO_STREAM = "this client accepts no event stream, on which the question would come"
_MAX_QUESTIONS = 20  # In one call. An operation that asks more is going round in circles.

Ask = Callable[[JsonObject], Awaitable[JsonObject]]
"""Sends an elicitation to a handshake-era client, and gives its answer."""


class Abilities(Struct, frozen=True):
    """Of a client, as they bear on a request."""

    revision: str
    is_modern: bool
    cannot_ask: str | None
    opens_links: bool

    @classmethod
    def of(
        cls,
        revision: str,
        capabilities: types.ClientCapabilities | None,
        *,
        takes_requests: bool,
        json_only: bool = False,
    ) -> "Abilities":
        """In the modern era a question is the reply itself, so it needs no other way to the client."""
        is_modern = revision in MODERN_PROTOCOL_VERSIONS
        if not is_modern and (json_only or not takes_requests):
            return cls(revision, is_modern, _NO_STREAM if takes_requests else _NO_SESSION, False)
        if (modes := capabilities.elicitation if capabilities else None) is None:
            return cls(revision, is_modern, _NO_FORMS, False)
        takes_forms = modes.url is None or modes.form is not None  # A client that names no mode takes forms.
        return cls(revision, is_modern, None if takes_forms else _NO_FORMS, modes.url is not None)

    def tell(self, context: RequestContext) -> None:
        context.cannot_ask, context.opens_links = self.cannot_ask, self.opens_links
        context.client_holds_state, context.check_connected = self.is_modern, _check_connected


def read_request(ctx: ServerRequestContext[Any], params: Any, context: RequestContext) -> Abilities:
    """Fills in `context` from a request that came through the SDK."""
    session, request = ctx.session, ctx.request
    abilities = Abilities.of(
        ctx.protocol_version,
        session.client_capabilities,
        takes_requests=session.can_send_request,
        json_only=request is not None and JSON_ONLY in request.scope,
    )
    abilities.tell(context)
    context.progress, context.trace = session.report_progress, trace_of(ctx)
    if isinstance(params, types.PaginatedRequestParams):
        context.cannot_ask, context.opens_links = "a list cannot ask the user", False
    elif abilities.is_modern:
        context.state, responses = params.request_state, (params.input_responses or {}).items()
        context.answers = {key: _plain(r) for key, r in responses if isinstance(r, types.ElicitResult)}
    return abilities


def trace_of(ctx: ServerRequestContext[Any]) -> dict[str, str]:
    """From the request's `_meta`, or else its headers."""
    return trace_in(ctx.meta or {}) or trace_in(ctx.request.headers if ctx.request else {})


async def converse(
    outcome: JsonObject | Question,
    attempt: Callable[[], Awaitable[JsonObject | Question]],
    context: RequestContext,
    ask: Ask,
) -> JsonObject:
    """The reply for `outcome`, which came from `attempt`. That is made again with each set of answers."""
    for _ in range(_MAX_QUESTIONS):
        if not isinstance(outcome, Question):
            return outcome
        if context.client_holds_state:
            requests = {k: {"method": "elicitation/create", "params": a} for k, a in outcome.asks.items()}
            return {"resultType": "input_required", "inputRequests": requests, "requestState": outcome.state}
        context.answers = {key: await ask(question) for key, question in outcome.asks.items()}
        context.state = outcome.state
        outcome = await attempt()
    if isinstance(outcome, Question):
        raise MCPError(types.INTERNAL_ERROR, "The tool asked too many questions.")
    return outcome


async def elicit(
    session: ServerSession, request_id: int | str | None, seconds: float, question: JsonObject
) -> JsonObject:
    """An `Ask`, given all but the question. No answer within `seconds` counts as cancelling."""
    with suppress(TimeoutError, MCPError, ValueError):
        async with asyncio.timeout(seconds):
            message = question["message"]
            if question.get("mode") == "url":
                unique = secrets.token_urlsafe(12)
                return _plain(await session.elicit_url(message, question["url"], unique, request_id))
            return _plain(await session.elicit_form(message, question["requestedSchema"], request_id))
    return {"action": "cancel"}


def _plain(response: types.ElicitResult) -> JsonObject:
    return response.model_dump(include={"action", "content"}, exclude_none=True)


async def _check_connected(caller: Caller, snapshot: Snapshot, source: str, is_waiting: bool) -> None:
    from rushlight.gateway.sources.credentials.base import SignInRequired
    from rushlight.gateway.sources.credentials.connections import connections_for

    if connections := connections_for(source, snapshot.served[source].settings, snapshot.vault):
        try:
            if is_waiting and not await connections.is_ready(caller.identity):
                raise SignInRequired(source)
            await connections.of(caller)
        finally:
            await connections.close()
