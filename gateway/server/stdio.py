"""JSON-RPC over stdio, as the stream pair that the SDK's `Server` reads and writes.

The SDK's own transport hops to a thread for each read, write and flush, and passes over a line that is
not JSON in silence.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from rushlight.catalogue.text import encode_json, from_json
from rushlight.gateway.server.exact_json import LARGE_BYTES, decode, restore_decimals
from rushlight.gateway.server.pipes import Pipes
from rushlight.gateway.server.wire_log import WireLog

if TYPE_CHECKING:
    from mcp.shared.message import SessionMessage
    from mcp.types import JSONRPCMessage

PARSE_ERROR, INVALID_REQUEST = -32700, -32600
_KINDS = frozenset({"method", "result", "error"})
_LAST_ANSWERS_SECONDS = 0.25  # Enough for `echo … | rushlight start`, and too short to feel.


class StdioStreams:
    """Opens before the SDK is imported, so that the end of input is noticed during start-up too."""

    def __init__(self, max_line_bytes: int, wire_log: WireLog | None) -> None:
        self.pipes = Pipes(self._on_line, max_line_bytes)
        self.take: Callable[[dict[str, Any]], bool] | None = None
        """Is offered each message that would overtake no other, and says whether it will answer it."""
        self._max_line_bytes, self._wire_log = max_line_bytes, wire_log
        self._inbox: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._unanswered: set[int | str] = set()
        self._answered = asyncio.Event()
        self._backlog: deque[bytes] = deque()  # A large line, and those that must not overtake it.
        self._decoding: asyncio.Task[None] | None = None

    @property
    def has_requests(self) -> bool:
        return bool(self._unanswered or self._backlog)

    async def last_answers(self, seconds: float = _LAST_ANSWERS_SECONDS) -> None:
        if self._decoding:
            await asyncio.shield(self._decoding)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._unanswered:
                    self._answered.clear()
                    await self._answered.wait()

    def _on_line(self, line: bytes | None) -> None:
        if line is None:
            return self.refuse(None, INVALID_REQUEST, f"A message is at most {self._max_line_bytes:,} bytes")
        if self._wire_log:
            self._wire_log.record("in", line)
        line = line.removeprefix(b"\xef\xbb\xbf")
        if self._backlog or len(line) > LARGE_BYTES:
            if not self._backlog:
                self._decoding = asyncio.create_task(self._decode_backlog())
            return self._backlog.append(line)
        try:
            return self._accept(from_json(line))
        except (ValueError, RecursionError):
            return self.refuse(None, PARSE_ERROR, "Parse error")

    async def _decode_backlog(self) -> None:
        while self._backlog:
            try:
                self._accept(await decode(self._backlog[0]))
            except (ValueError, RecursionError):
                self.refuse(None, PARSE_ERROR, "Parse error")
            self._backlog.popleft()

    def _accept(self, message: Any) -> None:
        if not isinstance(message, dict) or _KINDS.isdisjoint(message):
            return self.refuse(_id_of(message), INVALID_REQUEST, "Invalid request")
        if "method" in message and (request_id := _id_of(message)) is not None:
            self._unanswered.add(request_id)
        elif message.get("method") == "notifications/cancelled" and isinstance(message.get("params"), dict):
            self._unanswered -= {_id_of(message["params"], "requestId")}
        if self.take and self._inbox.empty() and self.take(message):
            return None
        return self._inbox.put_nowait(message)

    def refuse(self, request_id: int | str | None, code: int, text: str) -> None:
        error = {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text}}
        self.write(encode_json(error), request_id)

    def write(self, line: bytes, answers: int | str | None) -> None:
        if self._wire_log:
            self._wire_log.record("out", line)
        self.pipes.write(line)
        if answers is not None:
            self._unanswered.discard(answers)
            self._answered.set()

    async def receive_plain(self) -> dict[str, Any]:
        """For a reader that needs no SDK."""
        return await self._inbox.get()

    async def send_plain(self, message: dict[str, Any]) -> None:
        self.write(encode_json(message), None if "method" in message else _id_of(message))
        await self.pipes.drain()

    async def receive(self) -> "SessionMessage":
        from mcp import types
        from mcp.shared.message import SessionMessage

        while True:
            message = await self._inbox.get()
            kind: Any = types.JSONRPCResponse if "result" in message else types.JSONRPCError
            if "method" in message:
                kind = types.JSONRPCRequest if "id" in message else types.JSONRPCNotification
            try:
                return SessionMessage(kind.model_validate(message, by_name=False))
            except ValueError:
                if "method" in message and ("id" in message or not isinstance(message["method"], str)):
                    self.refuse(_id_of(message), INVALID_REQUEST, "Invalid request")

    async def send(self, item: "SessionMessage", /) -> None:
        self.write_message(item.message)
        await self.pipes.drain()

    def write_message(self, message: "JSONRPCMessage") -> None:
        line = message.__pydantic_serializer__.to_json(message, by_alias=True, exclude_unset=True)
        line = restore_decimals(line)
        self.write(line, None if "method" in message.model_fields_set else getattr(message, "id", None))

    def __aiter__(self) -> Self:
        return self

    __anext__ = receive

    async def aclose(self) -> None:
        pass

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass


def _id_of(message: Any, key: str = "id") -> int | str | None:
    request_id = message.get(key) if isinstance(message, dict) else None
    return request_id if type(request_id) in (int, str) else None
