"""A handshake-era session, which is opened again when the server has forgotten it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress

import httpx2

from rushlight.gateway.cli.bridge.http_client import OUTCOME_UNKNOWN, RemoteError, RemoteServer, SessionLost
from rushlight.gateway.cli.bridge.routing import Message, at
from rushlight.gateway.sources.mcp.http_replies import SESSION_HEADER, SESSION_UNKNOWN, VERSION_HEADER

Deliver = Callable[[Message], Awaitable[None]]

_INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}
_HARMLESS = frozenset({"ping", "prompts/get", "resources/read", "completion/complete", "logging/setLevel"})
_LONGEST_PAUSE_SECONDS = 30
_GOODBYE_SECONDS = 1


class Session:
    """Keeps the client's `initialize` and log level, to replay them if the server loses the session."""

    def __init__(self, remote: RemoteServer, deliver: Deliver) -> None:
        self._remote, self._deliver = remote, deliver
        self.headers: dict[str, str] = {}  # Replaced, never changed: its identity tells sessions apart.
        self._opening: Message = {}
        self._level: Message | None = None
        self._handshake = asyncio.Lock()  # First come, first served, so requests follow the handshake.
        self._listener: asyncio.Task[None] | None = None

    async def initialize(self, request: Message) -> Message:
        async with self._handshake:
            answer, self.headers = await self._greet(request)
            self._opening = request
            return answer

    async def initialized(self) -> None:
        async with self._handshake:
            await self._tell(_INITIALIZED, self.headers)
        if SESSION_HEADER in self.headers and not self._listener:
            self._listener = asyncio.create_task(self._listen())

    async def open(self, verb: str, message: Message | None) -> httpx2.Response:
        async with self._handshake:
            headers = self.headers
        if at(message, "method") == "logging/setLevel":
            self._level = message
        try:
            return await self._remote.open(verb, headers, message)
        except SessionLost as lost:
            if message and "id" not in message:
                raise  # A notification is about the session that is gone.
            if message and lost.status != SESSION_UNKNOWN and not _is_harmless(message["method"]):
                with suppress(RemoteError):  # The next request tries again.
                    await self._reopen(headers)
                raise RemoteError(f"{lost} {OUTCOME_UNKNOWN}") from None
        await self._reopen(headers)
        return await self._remote.open(verb, self.headers, message)

    async def close(self) -> None:
        if self._listener:
            self._listener.cancel()
            await asyncio.wait([self._listener])
        if SESSION_HEADER in self.headers:
            with suppress(Exception):  # The server will expire it anyway.
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    await (await self._remote.open("DELETE", self.headers, None)).aclose()

    async def _greet(self, request: Message) -> tuple[Message, dict[str, str]]:
        response = await self._remote.open("POST", {}, request)
        async with aclosing(self._remote.messages(response)) as messages:
            async for message in messages:
                if message.keys() & {"result", "error"}:
                    found = {
                        SESSION_HEADER: response.headers.get(SESSION_HEADER),
                        VERSION_HEADER: at(message, "result", "protocolVersion"),
                    }
                    return message, {name: str(value) for name, value in found.items() if value}
        raise RemoteError("The server did not answer `initialize`. Is the URL an MCP endpoint?")

    async def _reopen(self, lost: dict[str, str]) -> None:
        async with self._handshake:
            if self.headers is not lost:
                return
            answer, headers = await self._greet(self._opening)
            if headers.get(VERSION_HEADER) != lost.get(VERSION_HEADER):
                raise RemoteError("The server restarted, and refuses the former handshake. Reconnect.")
            await self._tell(_INITIALIZED, headers)
            if self._level:
                with suppress(RemoteError):
                    await self._tell(self._level | {"id": "rushlight-bridge-level"}, headers)
            self.headers = headers
        for kind in ("tools", "prompts", "resources"):
            if at(answer, "result", "capabilities", kind, "listChanged"):
                await self._deliver({"jsonrpc": "2.0", "method": f"notifications/{kind}/list_changed"})

    async def _tell(self, message: Message, headers: dict[str, str]) -> None:
        async for _ in self._remote.messages(await self._remote.open("POST", headers, message)):
            pass

    async def _listen(self) -> None:
        """Relay what the server says outside any request."""
        pause, heard = 0.5, False
        while True:
            try:
                # Until a stream has opened, a 404 may only mean that the server routes no GET.
                opening = self.open("GET", None) if heard else self._remote.open("GET", self.headers, None)
                response = await opening
                pause, heard = 0.5, True
                async with aclosing(self._remote.messages(response)) as messages:
                    async for message in messages:
                        await self._deliver(message)
            except Exception as error:  # The client's next request reports the same fault.
                if isinstance(error, RemoteError) and error.status == 405:
                    return
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


def _is_harmless(method: str) -> bool:
    """Whether running it twice is the same as running it once."""
    return method in _HARMLESS or method.endswith("/list")
