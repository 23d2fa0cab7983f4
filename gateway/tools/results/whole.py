"""A result as one JSON value, for `select`, paging and scripts."""

import msgspec

from rushlight.gateway.calls import Result
from rushlight.gateway.tools.results.large import json_of, utf8

_one_value = msgspec.json.Decoder(msgspec.Raw).decode
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


async def whole_json(result: Result) -> bytes | None:
    """Its one text, if that is JSON, or else its structured content. None if it has neither."""
    match result.content:
        case [{"type": "text", "text": str(text)}] if is_json(data := await utf8(text)):
            return data
    if result.structured is None:
        return None
    data = await json_of(result.structured)
    # MCP servers wrap what is not an object.
    is_wrapped = data.startswith(b'{"result":') and len(members := _members(data)) == 1
    return bytes(members["result"]) if is_wrapped else data


def is_json(data: bytes) -> bool:
    """It builds no value, so it is quick whatever the size."""
    try:
        _one_value(data)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True
