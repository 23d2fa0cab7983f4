"""Runs compile jobs off the event loop: small ones in a thread, and the rest in worker processes.

`multiprocessing` would import the user's main script again in every worker.
"""

import asyncio
import threading
from collections import deque
from concurrent.futures import Future

import msgspec

from rushlight.gateway.sources.openapi.document.compiled import Job, Outcome
from rushlight.gateway.sources.openapi.document.worker_pipe import receive, send
from rushlight.gateway.sources.openapi.document.worker_start import Process, start_worker, stop_worker
from rushlight.gateway.system.cores import cores

THREAD_BYTES = 400_000  # Of JSON: compiling this much takes less time than starting a worker does.
IDLE_SECONDS = 1.0
MAX_WORKERS = 8  # Each may hold a few hundred megabytes, and a container's quota may be far below its cores.


class _Worker:
    """A process that starts with its first job."""

    def __init__(self) -> None:
        self._process: Process | None = None

    def run(self, job: Job) -> Outcome:
        try:
            process = self._process = self._process or start_worker()
        except OSError as error:
            return Outcome(error=f"no process could be started to read it: {error.strerror}")
        assert process.stdin and process.stdout
        try:
            send(process.stdin, job)
            return receive(process.stdout, Outcome)
        except (OSError, msgspec.DecodeError):
            self.stop()
            return Outcome(error=f"the process that was reading it ended with status {process.returncode}")

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            stop_worker(process)


class Pool:
    """Each worker has a thread of its own, so jobs advance even while the event loop is busy."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._waiting: deque[tuple[Job, Future[Outcome]]] = deque()
        self._changed = threading.Condition()
        self._threads = self._idle = self._bytes_in_threads = 0

    async def compile(self, job: Job, weight: int) -> Outcome:
        """`weight` is the size of JSON that would take as long."""
        if self._bytes_in_threads + weight > THREAD_BYTES:
            return await asyncio.wrap_future(self._submit(job))
        self._bytes_in_threads += weight
        try:
            return await asyncio.to_thread(_compile_here, job)
        finally:
            self._bytes_in_threads -= weight

    def _submit(self, job: Job) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        with self._changed:
            self._waiting.append((job, future))
            self._changed.notify()
            if len(self._waiting) > self._idle and self._threads < self._size:
                self._threads += 1
                threading.Thread(target=self._serve, name="rushlight-compile", daemon=True).start()
        return future

    def _serve(self) -> None:
        worker = _Worker()
        while task := self._next():
            job, future = task
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(worker.run(job))
                except Exception as error:
                    future.set_exception(error)
        worker.stop()

    def _next(self) -> tuple[Job, Future[Outcome]] | None:
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._waiting, IDLE_SECONDS)
            self._idle -= 1
            if self._waiting:
                return self._waiting.popleft()
            self._threads -= 1
            return None


def _compile_here(job: Job) -> Outcome:
    from rushlight.gateway.sources.openapi.document.compiler import compile_document

    return compile_document(job)


POOL = Pool(min(cores(), MAX_WORKERS))
