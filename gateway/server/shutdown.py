"""What a caller is told when the gateway stops before their call has ended."""

import asyncio
from collections.abc import Awaitable, Callable

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import to_json
from rushlight.gateway.calls import text_block

ANSWER_SECONDS = 2  # For calls that were cut off to clean up, and for their answers to be written.

OUTCOME_UNKNOWN = (
    "The gateway shut down first. The call was sent, and its outcome is unknown: "
    "do not repeat it unless you have checked that it had no effect."
)
_NOTHING_CHANGED = "The gateway shut down first. Nothing was changed; try again shortly."


class RunningCalls:
    """Cancels the calls that are still running at a deadline, and answers them in their place."""

    def __init__(self) -> None:
        self._timers: set[asyncio.Timeout] = set()
        self._deadline: float | None = None

    def cut_off_in(self, seconds: float) -> None:
        self._deadline = asyncio.get_running_loop().time() + seconds
        for timer in self._timers:
            if not timer.expired():
                timer.reschedule(self._deadline)

    async def run(
        self,
        call: Callable[[], Awaitable[JsonObject]],
        sent_write: Callable[[], bool],
        completed: Callable[[], JsonObject] = dict,
    ) -> JsonObject:
        """The `CallToolResult` of `call`, or else an error that says whether it may be repeated."""
        if self._deadline is not None and self._deadline <= asyncio.get_running_loop().time():
            return _cut_off(sent_write=sent_write())
        timer = asyncio.timeout_at(self._deadline)
        try:
            async with timer:
                self._timers.add(timer)
                return await call()
        except TimeoutError:
            if not timer.expired():
                raise
            return _cut_off(sent_write=sent_write(), completed=completed())
        finally:
            self._timers.discard(timer)


def _cut_off(*, sent_write: bool, completed: JsonObject | None = None) -> JsonObject:
    message = OUTCOME_UNKNOWN if sent_write else _NOTHING_CHANGED
    error: JsonObject = {"code": "unavailable", "message": message, "retryable": not sent_write}
    error |= {"completed": completed} if completed else {}
    return {"content": [text_block(to_json({"error": error}))], "isError": True, "resultType": "complete"}
