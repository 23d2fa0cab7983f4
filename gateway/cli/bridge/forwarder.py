"""Carries each message from the client to the server, and sees that each request gets one answer."""

import asyncio
import itertools
import logging
from contextlib import aclosing

from rushlight.gateway.cli.bridge.http_client import RemoteError, RemoteServer, cut_off
from rushlight.gateway.cli.bridge.routing import Message, Routing, at, stated_version
from rushlight.gateway.cli.bridge.session import Session
from rushlight.gateway.server.stdio import INVALID_REQUEST, StdioStreams
from rushlight.gateway.system.masking import mask
from rushlight.gateway.system.tasks import Tasks

logger = logging.getLogger(__name__)

_INTERNAL_ERROR = -32603
_CANCELLED = "notifications/cancelled"
_LAST_ANSWERS_SECONDS = 2  # Enough for `echo … | rushlight bridge URL` over a new connection.


class Bridge:
    """Forwards messages concurrently. A request that fails on the way is answered with a JSON-RPC error."""

    def __init__(self, streams: StdioStreams, remote: RemoteServer) -> None:
        self._streams, self._remote = streams, remote
        self._session, self._routing = Session(remote, self._deliver), Routing()
        self._tasks = Tasks()
        self._requests: dict[str, asyncio.Task[None]] = {}  # By the id's `repr`: "1" is not 1.
        # A restarted server counts from the start again, and a late "yes" must not answer its new
        # question. So the client sees the bridge's numbers: number -> (the server's id, its session).
        self._questions: dict[int, tuple[object, dict[str, str]]] = {}
        self._numbers = itertools.count(1)

    async def run(self) -> None:
        """Until the input ends."""
        async with self._remote.client:
            reader = asyncio.create_task(self._read())
            await self._streams.pipes.open()
            try:
                await self._streams.pipes.ended.wait()
                await asyncio.sleep(0)  # The reader takes the last lines.
                if self._tasks:
                    await asyncio.wait(self._tasks, timeout=_LAST_ANSWERS_SECONDS)
            finally:
                for task in (tasks := [reader, *self._tasks]):
                    task.cancel()
                await asyncio.wait(tasks)
                await self._session.close()
                await self._streams.pipes.close()

    async def _read(self) -> None:
        while True:
            message = await self._streams.receive_plain()
            if message.get("method") == _CANCELLED:
                # Hanging up is the only signal that a server without sessions hears.
                if request := self._requests.pop(repr(at(message, "params", "requestId")), None):
                    request.cancel()
                if not self._session.headers:
                    continue
            task = self._tasks.spawn(self._carry(message))
            if _is_request(message):
                self._requests[repr(message["id"])] = task

    async def _carry(self, message: Message) -> None:
        try:
            await self._forward(message)
        except Exception as fault:  # Whatever went wrong, the client must not wait for ever.
            text = mask(str(fault) or type(fault).__name__)
            error = fault.error if isinstance(fault, RemoteError) else None
            if error is None:
                logger.warning("%s", text)
            if _is_request(message):
                error = error or {"code": _INTERNAL_ERROR, "message": text}
                await self._deliver({"jsonrpc": "2.0", "id": message["id"], "error": error})
        finally:
            if self._requests.get(key := repr(message.get("id"))) is asyncio.current_task():
                del self._requests[key]

    async def _forward(self, message: Message) -> None:
        if "method" not in message:
            return await self._answer(message)
        if not isinstance(method := message["method"], str):
            raise RemoteError(
                "Invalid request", error={"code": INVALID_REQUEST, "message": "Invalid request"}
            )
        if method == "initialize":
            return await self._deliver(await self._session.initialize(message))
        if method == "notifications/initialized":
            return await self._session.initialized()
        if version := stated_version(message):
            response = await self._remote.open("POST", self._routing.headers(message, version), message)
        else:
            response = await self._session.open("POST", message)
        answered = not _is_request(message)
        try:
            async with aclosing(self._remote.messages(response)) as replies:
                async for reply in replies:  # To the end, so that the connection can serve again.
                    if "method" in reply:
                        await self._deliver(reply)
                    elif not answered and reply.keys() & {"result", "error"}:
                        if version and method == "tools/list":
                            self._routing.learn(reply)
                        answered = True
                        await self._deliver(reply | {"id": message["id"]})
        except RemoteError:
            if not answered:
                raise
        if not answered:
            raise cut_off("the server ended its reply")
        return None

    async def _answer(self, answer: Message) -> None:
        if isinstance(number := answer.get("id"), int) and number in self._questions:
            asked, session = self._questions.pop(number)
            await (await self._remote.open("POST", session, answer | {"id": asked})).aclose()

    async def _deliver(self, message: Message) -> None:
        if _is_request(message):
            number = next(self._numbers)
            self._questions[number] = message["id"], self._session.headers
            message = message | {"id": number}
        elif message.get("method") == _CANCELLED and self._session.headers:
            withdrawn = at(message, "params", "requestId"), self._session.headers
            number = next((n for n, question in self._questions.items() if question == withdrawn), 0)
            if not self._questions.pop(number, None):
                return
            message = message | {"params": message["params"] | {"requestId": number}}
        await self._streams.send_plain(message)


def _is_request(message: Message) -> bool:
    return "method" in message and "id" in message
