"""What a function may ask about the call that it serves."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Generator
from concurrent.futures import Future, wait
from typing import Any

from rushlight.gateway.calls import Call


class Context:
    """Given to the parameter that is annotated with it. A model neither sees nor sets that parameter."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()
        self.caller = call.caller
        self.deadline = time.monotonic() + call.deadline - self._loop.time()
        """On the clock of `time.monotonic`."""
        self.cancelled = threading.Event()
        """Set once nobody waits for the result. A thread cannot be stopped, so a sync one should look."""
        self.trace = call.trace
        self.answers = call.answers
        """The person's answers to the `Question` that the function last returned, by key."""
        self.state = call.state

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.0)

    def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> Awaitable[None]:
        """Tells the client how far the work is. An async function awaits this; a sync one just calls it."""
        if self.cancelled.is_set():
            sending: Future[None] = Future()
            sending.set_result(None)
        else:
            sending = asyncio.run_coroutine_threadsafe(
                self._call.progress(progress, total, message), self._loop
            )
        if threading.get_ident() != self._loop_thread:
            wait([sending], self.seconds_left)  # So that no report is overtaken by the result.
        return _Sending(sending)


class _Sending:
    """Unlike a coroutine, this need not be awaited."""

    def __init__(self, future: Future[None]) -> None:
        self._future = future

    def __await__(self) -> Generator[Any, None, None]:
        return asyncio.wrap_future(self._future).__await__()
