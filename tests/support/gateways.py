"""Driving the real command from outside. In process, use the `started` fixture and `gateway.client()`."""

import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

from mcp import Client, StdioServerParameters

RUSHLIGHT = [sys.executable, "-m", "rushlight.gateway.cli"]
ERAS = ["auto", "legacy"]
"""The SDK client's `mode`: `server/discover`, or `initialize`."""
WAIT_SECONDS = 60


def command(*args, **options):
    options = {"stdin": subprocess.DEVNULL} | options if "input" not in options else options
    return subprocess.run(
        [*RUSHLIGHT, *map(str, args)], capture_output=True, encoding="utf-8", timeout=120, **options
    )


def stdio_client(*args, **options):
    """The SDK's client on `rushlight start ARGS`."""
    arguments = [*RUSHLIGHT[1:], "start", *map(str, args)]
    return Client(
        StdioServerParameters(command=RUSHLIGHT[0], args=arguments, env=dict(os.environ)), **options
    )


def body(result):
    """The first block of an SDK client's result, as JSON."""
    return json.loads(result.content[0].text)


def eventually(condition, seconds=WAIT_SECONDS):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


class Lines:
    """A pipe's lines, read on a thread so that the process never blocks on it."""

    def __init__(self, pipe):
        self.seen, self._queue = [], queue.Queue()
        threading.Thread(target=self._read, args=(pipe,), daemon=True).start()

    def _read(self, pipe):
        with pipe:
            for line in pipe:
                self.seen.append(line.decode(errors="replace"))
                self._queue.put(self.seen[-1])
        self._queue.put(None)

    def next(self):
        line = self._queue.get(timeout=WAIT_SECONDS)
        assert line is not None, f"the process ended after: {''.join(self.seen[-20:])}"
        return line

    def until(self, pattern):
        while not (match := re.search(pattern, self.next())):
            pass
        return match


@contextmanager
def spawned(arguments, **options):
    process = subprocess.Popen(list(map(str, arguments)), stderr=subprocess.PIPE, **options)
    process.log = Lines(process.stderr)
    try:
        yield process
    finally:
        if process.stdin:
            process.stdin.close()
        process.terminate()
        try:
            process.wait(15)
        finally:
            process.kill()


@contextmanager
def streaming(*args, port=0):
    """`rushlight stream ARGS` on a free port. The process has `url` (ending in /mcp), `root` and `log`."""
    with spawned([*RUSHLIGHT, "stream", "--port", port, *args], stdin=subprocess.DEVNULL) as process:
        process.url, process.root = process.log.until(r"at ((http://\S+)/mcp)").groups()
        yield process


class Raw:
    """Handshake-era JSON-RPC on a process's pipes, byte by byte."""

    def __init__(self, process):
        self.process, self.output = process, Lines(process.stdout)
        client = {"name": "test", "version": "1"}
        self.opening = self.ask(
            "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client
        )
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def send(self, message):
        self.process.stdin.write(
            (message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n"
        )
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.output.next())

    def ask(self, method, **params):
        self.send({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
        while "method" in (reply := self.receive()):
            pass
        return reply


@contextmanager
def raw_stdio(*args, program=(*RUSHLIGHT, "start")):
    with spawned([*program, *args], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Raw(process)
