"""Runs blocking functions on daemon threads. The standard pool would hold up the process's exit."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any

from rushlight.catalogue.errors import ToolError

MAX_THREADS = 256  # They mostly wait on I/O. The limit only stops stuck calls from piling up for ever.

_Job = tuple[Callable[[], Any], Future[Any]]


class Threads:
    """A call never queues behind another: it takes an idle thread, or a new one, or is refused."""

    def __init__(self, limit: int = MAX_THREADS) -> None:
        self._limit = limit
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._started = 0

    async def run(self, function: Callable[[], Any]) -> Any:
        if not self._idle.acquire(blocking=False):
            if self._started >= self._limit:
                raise ToolError(
                    "busy", "Too many calls are still running. Try again shortly.", retryable=True
                )
            threading.Thread(target=_work, args=(self._jobs, self._idle), daemon=True).start()
            self._started += 1
        future: Future[Any] = Future()
        self._jobs.put((partial(contextvars.copy_context().run, function), future))
        return await asyncio.wrap_future(future)

    def close(self) -> None:
        """Each thread ends when it has nothing to do. A later call starts a new one."""
        for _ in range(self._started):
            self._jobs.put(None)
        self._jobs, self._idle, self._started = SimpleQueue(), threading.Semaphore(0), 0


def _work(jobs: SimpleQueue[_Job | None], idle: threading.Semaphore) -> None:
    while job := jobs.get():
        settle = _attempt(*job)
        idle.release()  # First, so that the caller's next call finds this thread free.
        settle()
        del job, settle


def _attempt(function: Callable[[], Any], future: Future[Any]) -> Callable[[], Any]:
    if not future.set_running_or_notify_cancel():
        return lambda: None
    try:
        return partial(future.set_result, function())
    except BaseException as error:
        return partial(future.set_exception, ordinary(error))


def ordinary(error: BaseException) -> Exception:
    """`sys.exit()` in a function must not end the server, and a future cannot carry `StopIteration`."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    wrapped = RuntimeError(f"the function raised {type(error).__name__}")
    wrapped.__cause__ = error
    return wrapped
