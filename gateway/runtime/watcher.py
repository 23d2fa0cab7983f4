"""Notices changed files by polling, which also works on network, container and Kubernetes mounts."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Iterable
from pathlib import Path

from rushlight.gateway.system.file_version import FileVersion, file_version

POLL_SECONDS = 0.4
_CLOCK_SLACK_NS = 50_000_000  # File systems stamp with a coarser clock than ours.
_MAX_DUTY = 0.02  # The share of a core that polling thousands of files may take.


async def changes(watched: Callable[[], Iterable[Path]], since_ns: int) -> AsyncIterator[set[Path]]:
    """Each set of files that changed after `since_ns`, once they have stopped changing.

    Waiting for that keeps a file that is half written, and so perhaps half a policy, from being read.
    """
    handled: dict[Path, FileVersion | None] = {}
    previous: dict[Path, FileVersion | None] = {}
    pause = POLL_SECONDS
    while True:
        await asyncio.sleep(pause)
        began = time.time_ns()
        listed = set(watched())
        # A file that has left the list may have been deleted.
        now, seconds = await asyncio.to_thread(_versions, listed | handled.keys())
        pause = max(POLL_SECONDS, seconds / _MAX_DUTY)
        # A file that is new to the list was read some time after the last look.
        for path in now.keys() - handled.keys():
            version = now[path]
            handled[path] = None if version and version[1] > since_ns - _CLOCK_SLACK_NS else version
        changed = {path for path in now if now[path] != handled[path]}
        if changed and all(path in previous and now[path] == previous[path] for path in changed):
            handled, since_ns = {path: now[path] for path in listed}, began
            yield changed
        previous = now


def _versions(paths: set[Path]) -> tuple[dict[Path, FileVersion | None], float]:
    began = time.thread_time()
    return {path: _version(path) for path in paths}, time.thread_time() - began


def _version(path: Path) -> FileVersion | None:
    try:
        return file_version(os.stat(path))
    except OSError:
        return None
