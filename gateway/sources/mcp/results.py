"""What an upstream answers, made safe to pass on."""

import base64
import re

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import mapping
from rushlight.catalogue.text import to_json
from rushlight.gateway.calls import Result, text_block
from rushlight.gateway.sources.mcp.settings import McpSettings
from rushlight.gateway.system.secrets import names_secret

_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")


def credentials(settings: McpSettings) -> list[str]:
    """Chosen by name: masking a folder or a region would garble the results that mention it."""
    found: list[str] = []
    for name, value in (settings.env | settings.headers).items():
        found += _URL_PASSWORD.findall(value.reveal())
        if names_secret(name):
            found += (value.reveal().removeprefix("Bearer "), *value.inserted)
    return found


def result_of(reply: JsonObject) -> Result:
    """A malformed block is passed on as text that holds its JSON. Secrets must be masked already."""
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
