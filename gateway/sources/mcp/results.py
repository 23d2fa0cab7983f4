"""What an upstream answers, made safe to pass on."""

import base64
from typing import Any

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import mapping
from rushlight.catalogue.text import to_json
from rushlight.gateway.calls import Result, text_block
from rushlight.gateway.sources.mcp.transport import UpstreamError


def result_of(reply: JsonObject) -> Result:
    """A malformed block is passed on as text that holds its JSON."""
    content = reply.get("content") or []
    blocks = content if isinstance(content, list) else [content]
    return Result(list(map(_passed_on, blocks)), reply.get("isError") is True, reply.get("structuredContent"))


def resource_of(reply: JsonObject) -> Result:
    """The answer to `resources/read`, with a block for each of its contents. Raises `UpstreamError`."""
    contents = reply.get("contents")
    blocks = (
        [{"type": "resource", "resource": one} for one in contents] if isinstance(contents, list) else None
    )
    if blocks is None or not all(map(_is_sound, blocks)):
        raise UpstreamError("The server's answer is not a resource.")
    return Result([*blocks])


def prompt_of(reply: JsonObject) -> Result:
    """The answer to `prompts/get`: a block for each message, whose role is in the note."""
    if not isinstance(reply.get("messages"), list):
        raise UpstreamError("The server's answer is not a prompt.")
    messages = [mapping(message) for message in reply["messages"]]
    result = result_of({"content": [message.get("content") for message in messages]})
    result.note["roles"] = ["assistant" if one.get("role") == "assistant" else "user" for one in messages]
    if isinstance(reply.get("description"), str):
        result.note["description"] = reply["description"]
    return result


def _passed_on(block: Any) -> JsonObject:
    return block if isinstance(block, dict) and _is_sound(block) else text_block(to_json(block))


def _is_sound(block: JsonObject) -> bool:
    """One block that a client cannot read would cost it the whole result."""
    if block.get("type") == "text":
        return isinstance(block.get("text"), str)
    match block:
        case {"type": "resource_link", "uri": str(), "name": str()}:
            return block.keys().isdisjoint(("data", "blob", "resource", "text"))
        case {"type": "resource", "resource": {"uri": str(), "text": str()}}:
            return mapping(block["resource"]).keys().isdisjoint(("data", "blob"))
        case {"type": "image" | "audio", "data": str(data), "mimeType": str()} | {
            "type": "resource",
            "resource": {"uri": str(), "blob": str(data)},
        }:
            try:
                base64.b64decode(data)
            except ValueError:
                return False
            return True
    return False
