"""The processor time that one check of arguments may take."""

import time

from msgspec import Struct

SECONDS = 5.0
"""For any check. Arguments that need more are refused."""
BRIEF_SECONDS = 0.03
"""For a check on the event loop. It may overrun by one step, which is no longer than this."""


class OverBudget(Exception):
    """The check was given up, so the arguments are neither valid nor invalid."""


class Budget(Struct):
    """Counts this thread's processor time, so that a busy machine refuses nothing."""

    seconds: float
    cautious: bool
    """Begin no step that could take longer than `seconds`, as the engine cannot be interrupted."""
    ends: float = 0
    look_at: float = 0

    def spend(self, worst_seconds: float = 0) -> None:
        """Call it before each step. Raises `OverBudget`."""
        if self.cautious and worst_seconds > self.seconds:
            raise OverBudget
        # Processor time takes a system call to read, and passes no faster than the clock's.
        if (clock := time.monotonic()) >= self.look_at:
            now = time.thread_time()
            self.ends = self.ends or now + self.seconds
            if now >= self.ends:
                raise OverBudget
            self.look_at = clock + self.ends - now
