"""A bound on all the backtracking patterns of one check. The engine's own limit is for one string."""

import threading
import time
from typing import Any

KEYWORD = "x-within-budget"
SECONDS = 0.25  # Of this thread's processor time, so that a busy machine refuses nothing.


class _Budget(threading.local):
    ends: float | None = None
    spent = False

    def renew(self) -> None:
        self.ends, self.spent = None, False


budget = _Budget()


class WithinBudget:
    """The keyword: it fits any value until the budget is spent."""

    def __init__(self, parent_schema: Any, value: Any, schema_path: Any) -> None:
        pass

    def validate(self, instance: Any) -> None:
        now = time.thread_time()
        budget.ends = budget.ends or now + SECONDS
        if now >= budget.ends:
            budget.spent = True
            raise ValueError("out of time")
