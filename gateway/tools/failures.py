"""Any exception as the error that a caller reads, and as the outcome that the event records."""

import logging

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.tools.call import UnknownTool
from rushlight.gateway.tools.request import ToolRequest

logger = logging.getLogger("rushlight")


def failure_of(request: ToolRequest, error: Exception) -> ToolError:
    """What is not a `ToolError` is logged, and becomes `internal`."""
    event = request.event
    if not isinstance(error, ToolError):
        name = event.operation.name if event.operation else event.name or event.action
        logger.error("%s failed (id %s)", name, event.id, exc_info=error)
        message = "The tool failed unexpectedly. The gateway's log has the cause."
        if event.action == "call" and event.operation and not event.operation.read_only:
            message += " It may have run: check before repeating."
        error = ToolError("internal", message)
    event.outcome = "hidden" if isinstance(error, UnknownTool) and event.operation else error.code
    return error
