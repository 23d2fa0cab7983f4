"""What an upstream answers, made safe to pass on."""

import base64
import re
from collections.abc import Collection
from typing import Any

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import mapping
from rushlight.catalogue.text import to_json
from rushlight.gateway.calls import Result, text_block
from rushlight.gateway.secrets import mask
from rushlight.gateway.sources.mcp.settings import McpSettings

_CREDENTIAL = re.compile(r"auth|cookie|credential|dsn|key|pass|secret|token|(?:^|_)pat$", re.IGNORECASE)


def credentials(settings: McpSettings) -> list[str]:
    """Chosen by name: masking a folder or a region would garble the results that mention it."""
    named = (value for name, value in (settings.env | settings.headers).items() if _CREDENTIAL.search(name))
    return [text for value in named for text in (value.reveal().removeprefix("Bearer "), *value.inserted)]


def masked(value: Any, secrets: Collection[str]) -> Any:
    if not secrets:
        return value
    if isinstance(value, dict):
        return {key: masked(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, secrets) for item in value]
    return mask(value, secrets) if isinstance(value, str) else value


def result_of(reply: JsonObject) -> Result:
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
