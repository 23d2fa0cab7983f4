"""Several processes on one listening socket, and the parent that looks after them."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from rushlight.gateway.config.settings import Settings
from rushlight.gateway.errors import ConfigError
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.server.serve import listen_for, stream_on

logger = logging.getLogger("rushlight")

_MISCONFIGURED = 78  # EX_CONFIG of sysexits.h.
_RESTART_SECONDS = 1  # At most one start in this time, so that a crash loop leaves the others some CPU.
_CLOSING_SECONDS = 10  # For closing the sources, after the last call.
_POLL_SECONDS = 0.05


def stream_in_workers(make_gateway: Callable[[], Gateway], count: int, host: str, port: int) -> None:
    """Each worker calls `make_gateway`, which must therefore pickle. Raises `ConfigError`."""
    settings = make_gateway().settings
    if sys.platform == "win32":
        raise ConfigError("--workers needs POSIX signals; on Windows, run several replicas instead")
    if settings.store.url is None:
        raise ConfigError(
            "more than one worker needs a shared store: set store.url and cursors.keys in the configuration"
        )
    if settings.http.stateful:
        raise ConfigError("http.stateful keeps each session in one process, so it allows only one worker")
    with listen_for(settings, host, port) as listener:
        gc.enable()
        _Parent(make_gateway, listener, settings).run(count)


class _Parent:
    def __init__(
        self, make_gateway: Callable[[], Gateway], listener: socket.socket, settings: Settings
    ) -> None:
        self._make_gateway, self._listener = make_gateway, listener
        self._patience = settings.http.lame_duck_seconds + settings.http.shutdown_seconds + _CLOSING_SECONDS
        self._workers: dict[int, BaseProcess] = {}
        self._started: dict[int, float] = {}
        self._restarted: set[int] = set()
        self._signals: list[int] = []

    def run(self, count: int) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda received, _: self._signals.append(received))
        try:
            for index in range(count):
                self._start(index)
            while True:
                time.sleep(_POLL_SECONDS)
                if not self._signals:
                    self._replace_the_dead()
                elif self._signals.pop(0) == signal.SIGHUP:
                    self._send(signal.SIGHUP)
                else:
                    break
        finally:
            self._stop()

    def _start(self, index: int) -> None:
        # A new interpreter, so that a restarted worker reads today's configuration and code.
        worker = multiprocessing.get_context("spawn").Process(
            target=_work, args=(self._make_gateway, self._listener, index, self._patience)
        )
        worker.start()
        self._workers[index], self._started[index] = worker, time.monotonic()
        logger.info("Worker %d is process %d.", index, worker.pid)

    def _replace_the_dead(self) -> None:
        for index, worker in self._workers.items():
            if worker.is_alive() or time.monotonic() < self._started[index] + _RESTART_SECONDS:
                continue
            # Later on, a broken file must not take down the workers that still serve.
            if worker.exitcode == _MISCONFIGURED and index not in self._restarted:
                raise ConfigError(f"worker {index} could not start")
            logger.error("Worker %d ended with status %d; starting it again.", index, worker.exitcode)
            worker.close()
            self._restarted.add(index)
            self._start(index)

    def _stop(self) -> None:
        self._listener.close()  # Or the port would go on queueing connections that nobody accepts.
        self._send(signal.SIGTERM)
        deadline = time.monotonic() + self._patience
        while multiprocessing.active_children() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            if self._signals and self._signals.pop(0) == signal.SIGINT:
                self._send(signal.SIGINT)
        self._send(signal.SIGKILL)

    def _send(self, number: int) -> None:
        for worker in multiprocessing.active_children():
            if worker.pid:
                os.kill(worker.pid, number)


def _work(make_gateway: Callable[[], Gateway], listener: socket.socket, index: int, patience: float) -> None:
    gc.disable()  # Until start-up is over.
    os.setsid()  # Ctrl-C must reach a worker once, through the parent.
    signal.signal(signal.SIGHUP, lambda *_: None)  # Until there is something to reload.
    os.environ["RUSHLIGHT_WORKER"] = str(index)
    listener.set_inheritable(False)
    threading.Thread(target=_end_with_parent, args=(patience,), daemon=True).start()
    try:
        stream_on(make_gateway(), listener)
    except ConfigError as error:
        logger.error("Worker %d: %s", index, error)
        sys.exit(_MISCONFIGURED)


def _end_with_parent(patience: float) -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(patience)
        os._exit(1)
