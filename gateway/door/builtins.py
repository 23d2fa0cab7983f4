"""The gateway's own two operations. Search never shows them; replies name them when they are needed."""

from functools import cache

from rushlight.catalogue.operation import READ_ONLY, JsonObject
from rushlight.catalogue.schemas.validation import Validator
from rushlight.gateway.results.kept import READ_RESULT

UPLOAD = "upload"


def _tool(name: str, description: str, properties: JsonObject, required: list[str]) -> JsonObject:
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": READ_ONLY.hints()}


BUILTINS = {
    READ_RESULT: _tool(
        READ_RESULT,
        "Continue a long result, or pick from the whole of it.",
        {
            "cursor": {"type": "string"},
            "select": {"type": "string", "maxLength": 1000, "description": "JMESPath, such as [].{id:id}"},
        },
        ["cursor"],
    ),
    UPLOAD: _tool(
        UPLOAD,
        "Says how to pass a file as an argument.",
        {
            "name": {"type": "string", "maxLength": 200, "description": "The file's name"},
            "media_type": {"type": "string", "pattern": r"^[\w.+-]{1,50}/[\w.+-]{1,100}$"},
        },
        [],
    ),
}


@cache
def builtin_validator(name: str) -> Validator:
    return Validator(name, BUILTINS[name]["inputSchema"])
