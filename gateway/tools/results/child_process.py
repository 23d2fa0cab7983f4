"""Costly work in a process of its own. Parsing holds the interpreter's lock, so a thread won't do."""

import asyncio
import sys
from collections.abc import Iterable
from contextlib import suppress

from rushlight.gateway.tools.results.large import STEP_BYTES, joined

MAX_SECONDS = 10


async def run_in_child(program: str, given: Iterable[bytes], *arguments: str) -> tuple[int | None, bytes]:
    """The exit code and output of a Python file, which reads all its input before it writes.

    The code is None if it took too long, or could not be started.
    """
    pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    try:
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", program, *arguments, stdin=pipe, stdout=pipe, stderr=nowhere
        )
    except OSError:
        return None, b""
    assert process.stdin and process.stdout
    try:
        async with asyncio.timeout(MAX_SECONDS):
            await _feed(process.stdin, given)
            output = []
            while chunk := await process.stdout.read(STEP_BYTES):
                output.append(chunk)
            return await process.wait(), await joined(output)
    except TimeoutError:
        return None, b""
    finally:
        process.stdin.close()
        with suppress(ProcessLookupError):
            process.kill()
            await process.communicate()


async def _feed(stdin: asyncio.StreamWriter, given: Iterable[bytes]) -> None:
    with suppress(ConnectionError, RuntimeError):  # The child has died, as its exit code will show.
        for data in given:
            for start in range(0, len(data), STEP_BYTES):
                stdin.write(data[start : start + STEP_BYTES])
                await stdin.drain()
    stdin.close()
