"""What an upstream answers, made safe to pass on."""

import base64

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import mapping
from rushlight.catalogue.text import to_json
from rushlight.gateway.calls import Result, text_block


def result_of(reply: JsonObject) -> Result:
    """A malformed block is passed on as text that holds its JSON."""
    content = reply.get("content") or []
    blocks = content if isinstance(content, list) else [content]
    return Result(
        [block if _is_sound(mapping(block)) else text_block(to_json(block)) for block in blocks],
        reply.get("isError") is True,
        reply.get("structuredContent"),
    )


def _is_sound(block: JsonObject) -> bool:
    """One block that a client cannot read would cost it the whole result."""
    match block:
        case {"type": "text", "text": str()}:
            return True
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
