"""Validation that holds up nobody else: the rare costly check goes to another process.

As a program, this file is that process: it reads a name, a schema and arguments, and writes any fault.
"""

import sys
from typing import TYPE_CHECKING

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.budget import OverBudget
from rushlight.catalogue.schemas.validation import TOO_COSTLY, Validator
from rushlight.catalogue.text import from_json
from rushlight.gateway.tools.results.child_process import run_in_child
from rushlight.gateway.tools.results.large import json_of

if TYPE_CHECKING:
    from rushlight.gateway.tools.request import ToolRequest

_MEMORY_BYTES = 1_000_000_000
_FRAMES = 5_000  # Each reference that a value is nested under takes several.


async def validate(request: "ToolRequest", validator: Validator, arguments: JsonObject) -> None:
    """Raises `invalid_arguments`, saying what is wrong where."""
    try:
        return validator.check_briefly(arguments)
    except OverBudget:
        pass
    async with request.snapshot.admission.turn_to_compute(request.context.caller):
        given = await json_of([validator.name, validator.schema, arguments])
        code, fault = await run_in_child(__file__, [given])
    if code != 0 or fault:
        raise validator.refusal(fault.decode() if code == 0 else TOO_COSTLY)
    return None


def _main() -> None:
    from rushlight.gateway.tools.results.child_limits import limit_resources

    limit_resources(_MEMORY_BYTES)
    sys.setrecursionlimit(_FRAMES)
    name, schema, arguments = from_json(sys.stdin.buffer.read())
    try:
        Validator(name, schema).check(arguments)
    except ToolError as error:
        sys.stdout.buffer.write(error.message.encode())


if __name__ == "__main__":
    _main()
