"""What a caller is told when the gateway stops before their call has ended."""

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import to_json
from rushlight.gateway.calls import text_block

ANSWER_SECONDS = 2  # For calls that were cut off to clean up, and for their answers to be written.

OUTCOME_UNKNOWN = (
    "The gateway shut down first. The call was sent, and its outcome is unknown: "
    "do not repeat it unless you have checked that it had no effect."
)
_NOTHING_CHANGED = "The gateway shut down first. Nothing was changed; try again shortly."


def cut_off(*, sent_write: bool, completed: JsonObject | None = None) -> JsonObject:
    """A `CallToolResult` that says whether the call may be repeated."""
    message = OUTCOME_UNKNOWN if sent_write else _NOTHING_CHANGED
    error: JsonObject = {"code": "unavailable", "message": message, "retryable": not sent_write}
    error |= {"completed": completed} if completed else {}
    return {"content": [text_block(to_json({"error": error}))], "isError": True, "resultType": "complete"}
