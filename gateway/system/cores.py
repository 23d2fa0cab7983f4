"""How much can run at once."""

import os


def cores() -> int:
    """Those that this process may run on, where the system says. A container's CPU quota is not counted."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
