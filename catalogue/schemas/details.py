"""The reply of `get_tool_details`."""

from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.catalogue.text import clip, plain, to_json


def describe(
    operation: Operation,
    description: str,
    schema: JsonObject,
    returns: JsonObject | None,
    pointer: str | None,
    max_bytes: int,
) -> str:
    return to_json(
        {
            "name": operation.name,
            "description": clip(plain(description) or operation.summary, 600),
            "origin": operation.origin,
            "inputSchema": schema,
            "annotations": operation.annotations.hints(),
        }
    )
