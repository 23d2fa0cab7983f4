"""What a child process does first. It is apart from `child_process.py`, whose imports it does not need."""

import sys


def limit_resources(memory_bytes: int = 2_000_000_000) -> None:
    """Caps this process's memory and CPU time for good. Linux only."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))  # In case the gateway is killed first.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # The validator aborts when memory runs out.
