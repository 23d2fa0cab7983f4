"""One script in Monty, a subset of Python. `prelude.txt` is the code that runs before it."""

import asyncio
import os
import signal
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from rushlight.catalogue.text import clip
from rushlight.gateway.tools.sandbox.rewriting import rewritten

if TYPE_CHECKING:
    from pydantic_monty import AsyncMontySession, MontyError

_PRINTED_BYTES = 1_000_000
_PRELUDE = "<python-input-0>"
_ADVICE = {
    "ModuleNotFoundError": "There are json, re, base64, math, datetime, time, collections, itertools, "
    "functools, decimal, statistics, csv, hashlib and random.",
    "cannot suspend": "Make the calls first, in a loop or with call_each.",
    "Decimal": "A number that a float would change is a Decimal: use float() or str() on it.",
    "MemoryError": "Keep only the fields that you need, and print less.",
    "TimeoutError": "It computed for too long.",
    "is not supported in this environment": "A script has no files, network or environment.",
}


class Step(Struct, frozen=True):
    """The script waits for `call`, `call_all` or `call_each`."""

    function: str
    name: str
    arguments: str
    """As JSON."""


class Finished(Struct, frozen=True):
    """The script's value as text, or None if it has none."""

    text: str | None


class ScriptError(Exception):
    """The script raised, passed a limit or crashed. The message names the line and the cause."""

    def __init__(self, message: str, raised: str) -> None:
        super().__init__(message)
        self.raised = raised
        """The exception's own text."""


class Interpreter:
    """One script in one worker. Its methods raise `ScriptError`."""

    def __init__(self, session: "AsyncMontySession") -> None:
        from pydantic_monty import CollectString

        self._session, self._printed = session, CollectString(_PRINTED_BYTES)
        self._stop: Any = None

    @property
    def printed(self) -> str:
        return self._printed.output

    async def start(self, code: str) -> Step | Finished:
        """Also raises `invalid_arguments`, for code that cannot run."""
        prelude = self._session.feed_run(_prelude())
        try:
            program = rewritten(code)  # Meanwhile, the worker runs the prelude.
        finally:
            await prelude
        return await self._until_step(self._session.feed_start(program, print_callback=self._printed))

    async def restore(self, state: bytes) -> Step | Finished:
        """`state` must come from `dump`: the interpreter trusts it."""
        return await self._until_step(self._session.load_snapshot(state, print_callback=self._printed))

    async def answer(self, text: str) -> Step | Finished:
        """Ends the step with this JSON."""
        return await self._until_step(self._stop.resume({"return_value": text}))

    async def fail(self, message: str) -> Step | Finished:
        """Ends the step with a `RuntimeError`."""
        return await self._until_step(self._stop.resume({"exc_type": "RuntimeError", "message": message}))

    async def dump(self) -> bytes:
        return await self._session.dump()

    async def _until_step(self, running: Any) -> Step | Finished:
        from pydantic_monty import MontyComplete, MontyError

        worker = self._session.worker_pid
        try:
            while not isinstance(stop := await running, MontyComplete):
                match getattr(stop, "function_name", None), getattr(stop, "args", ()):
                    case "_step", (str(function), str(name), str(arguments)):
                        self._stop = stop
                        return Step(function, name, arguments)
                    case "system.sleep" | "system.async_sleep", (float(seconds), *_):
                        await asyncio.sleep(seconds)
                        running = stop.resume({"return_value": None})
                    case _:
                        running = stop.resume_auto()  # With nothing to look in, this refuses.
        except MontyError as error:
            raise _explained(error) from None
        except asyncio.CancelledError:
            if worker:  # The pool would let it compute until its limit.
                with suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGTERM)
            raise
        return Finished(output if isinstance(output := stop.output, str) else None)


@cache
def _prelude() -> str:
    return files("rushlight.gateway.tools.sandbox").joinpath("prelude.txt").read_text("utf-8")


def _explained(error: "MontyError") -> ScriptError:
    if not hasattr(error, "traceback"):
        return ScriptError("The sandbox ended, as it does when a script takes too much memory or time.", "")
    lines = [frame.line for frame in error.traceback() if frame.filename != _PRELUDE]
    text = str(error)
    advice = next((f". {advice}" for sign, advice in _ADVICE.items() if sign in text[:100]), "")
    where = f"line {lines[-1]}: " if lines else ""
    return ScriptError(
        f"{where}{clip(text.removeprefix('RuntimeError: '), 1_500)}{advice}", text.partition(": ")[2]
    )
