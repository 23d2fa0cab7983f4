"""Streamable HTTP in one mode, for callers who are already identified."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Message, Receive, Scope, Send

from rushlight.catalogue.text import encode_json
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.server.exact_json import decode
from rushlight.gateway.server.http.accept import CANCELLED, accepting_both
from rushlight.gateway.server.http.fast_path import FastPath, answer
from rushlight.gateway.server.http.sdk_exchange import replaying, restoring_decimals, take_arguments
from rushlight.gateway.server.http.sealed_sessions import HEADER, SealedSessions
from rushlight.gateway.server.http.transfer import CLOSE, Stalled, declared_size, read_body
from rushlight.gateway.server.http_scope import ARGUMENTS, HEADERS, set_header
from rushlight.gateway.server.protocol import Context, McpServer
from rushlight.gateway.server.shutdown import ANSWER_SECONDS, OUTCOME_UNKNOWN
from rushlight.gateway.server.trace import trace_in
from rushlight.gateway.system.byte_budget import ByteBudget
from rushlight.gateway.system.deadlines import Deadline
from rushlight.gateway.tools.names import CALL, CALL_READ, DETAILS, SEARCH
from rushlight.gateway.tools.request import RequestContext
from rushlight.policies.caller import Caller

_CALLER = "rushlight.caller"
_REVISION = "mcp-protocol-version"
_RECHECK_SECONDS = 2

Recheck = Callable[[Scope], Awaitable[object]]
"""Gives the caller that a request's credentials stand for now, or anything else."""


class StreamableEndpoint:
    """Tries the fast path, then the SDK's transport. It caps each caller's sessions and listening streams."""

    def __init__(
        self,
        gateway: Gateway,
        context_of: Callable[[Caller], RequestContext],
        budget: ByteBudget,
        *,
        direct: bool,
    ) -> None:
        self._context_of, self._budget = context_of, budget
        self._settings = settings = gateway.settings.http
        self._server = McpServer(gateway, self._context_for, direct=direct, connected=settings.stateful)
        self._sessions = StreamableHTTPSessionManager(
            self._server, stateless=not settings.stateful, max_request_body_size=settings.max_body_bytes
        )
        names = frozenset(() if direct else (SEARCH, DETAILS, CALL, CALL_READ))
        self._plain = FastPath(self._server, names, not settings.stateful)
        self._sealed = None if settings.stateful else SealedSessions(lambda: gateway.snapshot)
        self._in_flight: dict[Deadline, str] = {}
        self._holding: Counter[str] = Counter()
        self._cut_off: float | None = None
        self._idle = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._sessions.run():
            yield
            await self.drain()

    async def drain(self) -> None:
        self.begin_shutdown()
        if self._in_flight:
            self._idle.clear()
            await self._idle.wait()

    def begin_shutdown(self) -> None:
        """Streams that only listen end now, and calls have `http.shutdown_seconds` more."""
        if self._cut_off is None:
            self.cut_off_in(self._settings.shutdown_seconds)

    def cut_off_in(self, seconds: float) -> None:
        """Calls that are still running then are answered with an error. Other requests end soon after."""
        self._cut_off = asyncio.get_running_loop().time() + seconds + ANSWER_SECONDS
        self._server.subscriptions.close()
        self._server.calls.cut_off_in(seconds)
        for deadline, method in self._in_flight.items():
            deadline.end_by(0 if method == "GET" else self._cut_off)

    async def handle(
        self, caller: Caller, recheck: Recheck | None, scope: Scope, receive: Receive, send: Send
    ) -> None:
        headers = scope[HEADERS]
        subscribes = headers.get("mcp-method") == "subscriptions/listen"
        holds = subscribes or (
            self._settings.stateful
            and HEADER not in headers
            and headers.get(_REVISION) not in MODERN_PROTOCOL_VERSIONS
        )
        # The SDK's own limits are for everyone together, so one caller could use them up.
        if holds and self._held_by(caller) >= self._settings.sessions_per_caller:
            text = "You have too many sessions and listening streams open (http.sessions_per_caller).\n"
            return await PlainTextResponse(text, 429)(scope, receive, send)
        listens = subscribes or scope["method"] == "GET"
        scope[_CALLER] = caller
        send = send if listens else accepting_both(scope, headers, send)
        if holds:
            self._holding[caller.identity] += 1
        try:
            await self._serve(caller, recheck if listens else None, scope, receive, send)
        finally:
            if holds:
                self._holding -= Counter([caller.identity])

    def _held_by(self, caller: Caller) -> int:
        owners = self._sessions._session_owners.values()
        return self._holding[caller.identity] + sum(o["client_id"] == caller.identity for o in owners)

    async def _serve(
        self, caller: Caller, recheck: Recheck | None, scope: Scope, receive: Receive, send: Send
    ) -> None:
        if self._settings.stateful:  # The SDK binds a session to this user.
            scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=caller.identity, scopes=[]))
        last: Message | None = None
        was_cancelled = False

        async def send_noted(message: Message) -> None:
            nonlocal last
            last = message
            await send(message)

        async def end_when_revoked(recheck: Recheck) -> None:
            while await recheck(scope) == caller:
                await asyncio.sleep(_RECHECK_SECONDS)
            deadline.end_by(0)

        def cancel() -> None:
            nonlocal was_cancelled
            was_cancelled = True
            deadline.end_by(0)

        deadline = Deadline()
        watching = recheck and asyncio.create_task(end_when_revoked(recheck))
        try:
            with deadline:
                self._in_flight[deadline] = scope["method"]
                if self._cut_off is not None:
                    deadline.end_by(self._cut_off)
                if scope["method"] == "POST":
                    await self._post(scope, receive, send_noted, cancel)
                else:
                    await self._sessions.handle_request(scope, receive, send_noted)
        except TimeoutError:
            if not deadline.expired:
                raise
            if last is None and was_cancelled:  # A cancelled request gets no answer.
                await Response(status_code=202)(scope, receive, send)
            elif last is None and ARGUMENTS in scope:  # Clients and proxies take 503 to mean "send it again".
                await PlainTextResponse(f"{OUTCOME_UNKNOWN}\n", 500)(scope, receive, send)
            elif last is None:
                await PlainTextResponse("The gateway shut down first.\n", 503)(scope, receive, send)
            elif last["type"] == "http.response.start" or last.get("more_body"):
                await send({"type": "http.response.body", CANCELLED: was_cancelled})
        finally:
            if watching:
                watching.cancel()
            del self._in_flight[deadline]
            if self._cut_off is not None and not self._in_flight:
                self._idle.set()

    async def _post(self, scope: Scope, receive: Receive, send: Send, cancel: Callable[[], None]) -> None:
        body = await self._read(scope, receive)
        if isinstance(body, Response):
            await body(scope, receive, send)
            return
        try:
            message = await decode(body)
        except (ValueError, RecursionError):
            message = None  # The SDK words the refusal.
        cancellable: AbstractContextManager[None] = nullcontext()
        if self._sealed and isinstance(message, dict):
            caller, headers, method = scope[_CALLER], scope[HEADERS], message.get("method")
            if method == "initialize":
                send = self._sealed.opening(caller, message.get("params"), send)
            elif session := headers.get(HEADER):
                # The first two revisions do not repeat the agreed one in a header.
                if _REVISION not in headers and (revision := self._sealed.revision(caller, session)):
                    set_header(scope, headers, _REVISION, revision)
                if method == "notifications/cancelled":
                    await self._sealed.cancel(caller, session, message.get("params"))
                elif method and "id" in message:
                    cancellable = self._sealed.cancellable(caller, session, message["id"], cancel)
        with cancellable:
            if channel := self._plain.channel_for(message, scope[HEADERS], scope):
                scope[ARGUMENTS], context = channel.call.params.arguments, self._context_of(scope[_CALLER])
                context.trace = trace_in(scope[HEADERS])
                await answer(channel, context, receive, send)
            else:
                body = encode_json(message) if take_arguments(scope, message) else body
                unread = replaying({"type": "http.request", "body": body}, receive)
                await self._sessions.handle_request(scope, unread, restoring_decimals(send))

    async def _read(self, scope: Scope, receive: Receive) -> bytes | Response:
        limit, body = self._settings.max_body_bytes, None
        if declared_size(scope) <= limit:
            first = await receive()
            # The usual request comes in one piece, and then there is nothing to wait for.
            if first["type"] == "http.request" and not first.get("more_body"):
                body = first.get("body", b"")
            else:
                try:
                    with self._budget.holding(scope[_CALLER].identity) as holder:
                        body = await read_body(
                            Request(scope, replaying(first, receive)).stream(), holder, limit
                        )
                except ClientDisconnect:
                    return Response(status_code=400)
                except Stalled:
                    return PlainTextResponse("The request came too slowly. Nothing ran.\n", 408, CLOSE)
        return PlainTextResponse("Request body too large", 413) if body is None or len(body) > limit else body

    def _context_for(self, context: Context) -> RequestContext:
        assert context.request is not None
        return self._context_of(context.request.scope[_CALLER])
