"""`get_tool_details`."""

from rushlight.catalogue.schemas.details import describe
from rushlight.catalogue.text import to_json
from rushlight.gateway.tools.builtins import builtin_named
from rushlight.gateway.tools.call import find
from rushlight.gateway.tools.request import ToolRequest


async def details(request: ToolRequest, name: str) -> str:
    """An operation's schema as JSON, or with `name#pointer` one part of it."""
    if builtin := builtin_named(request, name):
        return to_json(builtin.descriptor)
    name, drilled, pointer = name.partition("#")
    operation = await find(request, name)
    prepared = request.snapshot.prepare(operation)
    if prepared.details and not drilled:
        return prepared.details
    definition = prepared.definition
    text = describe(
        operation,
        prepared.description,
        definition.input_schema,
        definition.returns() if definition.returns else None,
        pointer if drilled else None,
        request.snapshot.limits.details_bytes,
    )
    if not drilled:
        prepared.details = text
    return text
