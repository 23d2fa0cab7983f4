"""Work on a result in a process of its own. Parsing holds the interpreter's lock, so a thread won't do."""

import asyncio
import sys
from contextlib import suppress

MAX_SECONDS = 10


async def run_in_child(program: str, given: bytes, *arguments: str) -> tuple[int | None, bytes]:
    """The exit code and output of a Python file. The code is None if it took too long."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", program, *arguments, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL
    )
    try:
        async with asyncio.timeout(MAX_SECONDS):
            output, _ = await process.communicate(given)
        return process.returncode, output
    except TimeoutError:
        return None, b""
    finally:
        with suppress(ProcessLookupError):
            process.kill()
            await process.communicate()
