"""What happened in one request, from which its audit line, span and metrics are all made."""

import os
import time
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from rushlight.catalogue.operation import Operation
from rushlight.policies.caller import Caller

Action = Literal["search", "details", "call", "read", "list", "authenticate", "approve"]


class RequestEvent(Struct):
    """Each step of a request fills in what it learns. Sinks read it when the request ends."""

    caller: Caller | None
    action: Action
    name: str | None = None
    """As the caller gave it."""
    operation: Operation | None = None
    arguments: Any = None
    outcome: str = "cancelled"
    """`ok`, `asked`, `hidden`, `failed` in an operation's own words, or an error's code."""
    rule: str | None = None
    script: str | None = None
    """The id of the script that this is, or that made this call. It stays the same across pauses."""
    status: Any = None
    """What the upstream answered, for an error that has it."""
    hits: list[list[str]] | None = None
    """For each question of a search, the names that it has shown."""
    continued: bool = False
    """It is a later page of a search."""
    approved: bool = False
    size: int = 0
    operator: Caller | None = None
    """Who acted as `caller`, in the explorer."""
    trace: Mapping[str, str] = {}
    """W3C trace context: the caller's, until a sink opens a span and puts that one's here to go upstream."""
    began: float = msgspec.field(default_factory=time.perf_counter)
    _id: str | None = None

    @property
    def id(self) -> str:
        self._id = self._id or os.urandom(8).hex()
        return self._id

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.began
