"""Deadlines that share one of the event loop's timers.

A call is under several deadlines and hardly ever meets one. `asyncio.timeout` sets and cancels a timer for
each, which was a tenth of a call's cost.
"""

import asyncio
import threading
from contextvars import Context
from math import inf
from typing import Protocol, Self


class Alarm(Protocol):
    """`ring` is called once the loop's clock has reached `when`."""

    when: float

    def ring(self) -> None: ...


class Alarms(set[Alarm]):
    """Those of one loop that have yet to ring. The timer is set for the earliest, and never put back."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._timer: asyncio.TimerHandle | None = None
        self._due = inf

    def set(self, alarm: Alarm) -> None:
        """Also after its `when` has changed. `discard` takes it back."""
        self.add(alarm)
        if alarm.when < self._due:
            if self._timer:
                self._timer.cancel()
            self._due = alarm.when
            # In a context of its own, or it would keep that of a call which has ended.
            self._timer = self.loop.call_at(alarm.when, self._ring, context=Context())

    def _ring(self) -> None:
        now = max(self.loop.time(), self._due)  # A timer may be early by the clock's resolution.
        self._timer, self._due = None, inf
        for alarm in [alarm for alarm in self if alarm.when <= now]:
            self.remove(alarm)
            alarm.ring()
        if self:
            self.set(min(self, key=lambda alarm: alarm.when))


class _Latest(threading.local):
    alarms: Alarms | None = None


_latest = _Latest()


def alarms() -> Alarms:
    """For the running loop."""
    loop, found = asyncio.get_running_loop(), _latest.alarms
    if found is None or found.loop is not loop:
        found = _latest.alarms = Alarms(loop)
    return found


class Deadline:
    """As `asyncio.timeout`, but for a plain `with`: the task is cancelled, and `TimeoutError` is raised."""

    __slots__ = ("_alarms", "_cancelling", "_task", "expired", "when")

    def __init__(self, seconds: float = inf) -> None:
        self._alarms = found = alarms()
        task = asyncio.current_task(found.loop)
        assert task is not None
        self._task: asyncio.Task[object] | None = task
        self._cancelling = task.cancelling()
        self.when = found.loop.time() + seconds
        """On the loop's clock."""
        self.expired = False

    def end_by(self, when: float) -> None:
        """Brings it forward. After the block, this does nothing."""
        if self._task and not self.expired and when < self.when:
            self.when = when
            self._alarms.set(self)

    def ring(self) -> None:
        assert self._task
        self.expired = True
        self._task.cancel()

    def __enter__(self) -> Self:
        if self.when < inf:
            self._alarms.set(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: object) -> None:
        task, self._task = self._task, None
        self._alarms.discard(self)
        # A cancellation from elsewhere, as well, must go on to whoever asked for it.
        if self.expired and task and task.uncancel() <= self._cancelling and kind is asyncio.CancelledError:
            raise TimeoutError from error
