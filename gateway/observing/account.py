"""The account of one request, from which its audit line, span and metrics are all made."""

import os
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from rushlight.catalogue.operation import Operation
from rushlight.policies.caller import Caller

Action = Literal["search", "details", "call", "read", "list", "authenticate"]


@dataclass(slots=True)
class Account:
    caller: Caller | None
    action: Action
    name: str | None = None
    """As the caller gave it."""
    operation: Operation | None = None
    arguments: Any = None
    outcome: str = "cancelled"
    """`ok`, `asked`, `hidden`, `failed` in an operation's own words, or an error's code."""
    rule: str | None = None
    approved: bool = False
    size: int = 0
    trace_id: str | None = None
    began: float = field(default_factory=time.perf_counter)
    _id: str | None = None

    @property
    def id(self) -> str:
        self._id = self._id or os.urandom(8).hex()
        return self._id

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.began
