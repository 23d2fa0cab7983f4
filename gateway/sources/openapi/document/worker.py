"""The program that compiles documents for a pool: jobs come on stdin, and outcomes go to stdout."""

import gc
import os
import threading
from queue import SimpleQueue

from rushlight.catalogue.index import analysis
from rushlight.gateway.sources.openapi.document.compiled import Job
from rushlight.gateway.sources.openapi.document.compiler import compile_document
from rushlight.gateway.sources.openapi.document.worker_pipe import receive, send


def main() -> None:
    """Never returns: the process exits as soon as stdin closes, even in the middle of a job."""
    jobs: SimpleQueue[Job] = SimpleQueue()
    threading.Thread(target=_listen, args=(jobs,), daemon=True).start()
    # A parsed document is millions of objects and no garbage, so collecting meanwhile only costs time.
    gc.disable()
    analysis.words("é")  # Loads what text beyond ASCII needs, while the parent is still starting.
    gc.freeze()
    with open(1, "wb") as stdout:  # Unlike an unbuffered `sys.stdout`, this never writes only a part.
        while True:
            send(stdout, compile_document(jobs.get()))
            gc.collect()


def _listen(jobs: SimpleQueue[Job]) -> None:
    """Input ends when the parent has no more work or has died; either way nothing is left to do."""
    try:
        with open(0, "rb") as stdin:
            while True:
                jobs.put(receive(stdin, Job))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
