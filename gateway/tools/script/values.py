"""An inner call's result, as the JSON that the script reads."""

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import encode_json
from rushlight.gateway.calls import Blob, Result
from rushlight.gateway.tools.request import ToolRequest
from rushlight.gateway.tools.results.large import json_of
from rushlight.gateway.tools.results.limiter import blob_in, link_to
from rushlight.gateway.tools.results.whole import whole_json


async def value_of(request: ToolRequest, result: Result) -> bytes:
    """Parsed JSON, or else text. A file is its link, and several blocks are a list."""
    if (data := await whole_json(result)) is not None:
        return data
    blocks = [await _block(request, block) for block in result.content]
    return blocks[0] if len(blocks) == 1 else b"[%b]" % b",".join(blocks) if blocks else b"null"


async def _block(request: ToolRequest, block: JsonObject | Blob) -> bytes:
    if isinstance(block, dict) and block["type"] == "text":
        return await json_of(block["text"])
    blob = block if isinstance(block, Blob) else await blob_in(block)
    return encode_json(await link_to(blob, request.reader, request.context.files) if blob else block)
