"""The gateway's own operations. They need no rule, and search never shows them: replies name them."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from rushlight.catalogue.operation import READ_ONLY, JsonObject
from rushlight.catalogue.schemas.validation import Validator
from rushlight.catalogue.text import to_json
from rushlight.gateway.calls import Question, Result
from rushlight.gateway.tools.arguments import read_arguments
from rushlight.gateway.tools.call import still_allowed
from rushlight.gateway.tools.request import ToolRequest
from rushlight.gateway.tools.results.kept import READ_RESULT


@dataclass(frozen=True)
class Builtin:
    """A row of `BUILTINS`."""

    descriptor: JsonObject
    """As in `tools/list`. It is also the answer to `get_tool_details`."""
    run: Callable[[ToolRequest, JsonObject], Awaitable[Result | Question]]
    """Given valid arguments. Its result goes out as it is, so it has to fit one reply."""
    is_listed: Callable[[bool], bool]
    """Whether Direct mode lists it, given whether a listed operation may take a file."""

    @cached_property
    def _validator(self) -> Validator:
        return Validator(self.descriptor["name"], self.descriptor["inputSchema"])

    async def call(self, request: ToolRequest, given: Any) -> Result | Question:
        arguments = await read_arguments(given, request.snapshot.limits.argument_depth)
        request.event.name = self.descriptor["name"]
        self._validator.check(arguments)
        return await self.run(request, arguments)


def _descriptor(name: str, description: str, properties: JsonObject, required: list[str]) -> JsonObject:
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": READ_ONLY.hints()}


async def _read_result(request: ToolRequest, arguments: JsonObject) -> Result:
    kept, allowed = request.snapshot.limiter.kept, partial(still_allowed, request)
    return await kept.read(request.reader, arguments["cursor"], arguments.get("select"), allowed)


async def _upload(request: ToolRequest, arguments: JsonObject) -> Result:
    files, owner = request.context.files, request.context.caller.identity
    return Result.of_text(
        to_json(files.explain_upload(owner, arguments.get("name"), arguments.get("media_type")))
    )


_ROWS = (
    Builtin(
        _descriptor(
            READ_RESULT,
            "Continue a long result, or pick from the whole of it.",
            {
                "cursor": {"type": "string"},
                "select": {
                    "type": "string",
                    "maxLength": 1000,
                    "description": "JMESPath, such as [].{id:id}",
                },
            },
            ["cursor"],
        ),
        _read_result,
        is_listed=lambda takes_files: True,
    ),
    Builtin(
        _descriptor(
            "upload",
            "Says how to pass a file as an argument.",
            {
                "name": {"type": "string", "maxLength": 200, "description": "The file's name"},
                "media_type": {"type": "string", "pattern": r"^[\w.+-]{1,50}/[\w.+-]{1,100}$"},
            },
            [],
        ),
        _upload,
        is_listed=lambda takes_files: takes_files,
    ),
)

BUILTINS: Mapping[str, Builtin] = {row.descriptor["name"]: row for row in _ROWS}
"""A new name has no `_`: every operation's has one, so no source can clash with it."""
