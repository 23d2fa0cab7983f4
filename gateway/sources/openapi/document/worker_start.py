"""Starts the processes that compile documents. It imports little, so that one can start before all else."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress

from rushlight.gateway.system.cores import cores

_WORKER = "rushlight.gateway.sources.openapi.document.worker"
_SMALL_BYTES = 40_000  # Below this, even a gzipped document is compiled in a thread.
_SPARE_SECONDS = 2

Process = subprocess.Popen[bytes]

_spare: list[Process] = []


def start_early(documents: Iterable[str]) -> None:
    """Lets a worker do its imports on another core while this process does its own, in case it is needed."""
    with suppress(OSError):
        if cores() > 1 and any(os.path.isfile(d) and os.path.getsize(d) > _SMALL_BYTES for d in documents):
            _spare.append(_spawn())
            timer = threading.Timer(_SPARE_SECONDS, _dismiss_spare)
            timer.daemon = True
            timer.start()


def start_worker() -> Process:
    """The one that `start_early` left waiting, or else a new one. Raises `OSError`."""
    try:
        return _spare.pop()
    except IndexError:
        return _spawn()


def stop_worker(process: Process) -> None:
    """Blocks until it has exited. A job that is under way is lost."""
    with suppress(OSError), process:
        pass  # Leaving the block closes its pipes, which ends it, and waits.


def _dismiss_spare() -> None:
    with suppress(IndexError):
        stop_worker(_spare.pop())


def _spawn() -> Process:
    # The worker imports what this process would, and nothing from the working folder.
    paths = os.pathsep.join(path for path in sys.path if path)
    return subprocess.Popen(
        [sys.executable, "-P", "-m", _WORKER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Ctrl-C is for the parent to handle.
    )
