"""A result as one JSON value, for `select`, paging and scripts."""

import re

import msgspec

from rushlight.gateway.calls import Result
from rushlight.gateway.tools.results.large import joined, json_of, utf8

_CONTAINER = re.compile(rb"\s*[\[{]")
_WRAPPED = re.compile(rb'\s*\{\s*"result"\s*:')

_one_value = msgspec.json.Decoder(msgspec.Raw).decode
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


async def whole_json(result: Result) -> bytes | None:
    """None for text that is not JSON. An object or array counts as JSON wherever it is written."""
    texts = [
        await utf8(block["text"])
        for block in result.content
        if isinstance(block, dict) and block["type"] == "text"
    ]
    only = texts[0] if len(texts) == len(result.content) == 1 and is_json(texts[0]) else None
    container = only if only and _CONTAINER.match(only) else None
    if result.structured is None:
        if (
            len(texts) == len(result.content) > 1
            and all(map(_CONTAINER.match, texts))
            and all(map(is_json, texts))
        ):
            # MCP's SDK gives a list's items a block each.
            return await joined([b"[", b",".join(texts), b"]"])
        return container if result.is_text else only
    data = await json_of(result.structured)
    # MCP servers wrap what is not an object. Only this tells a list of one item from the item.
    if _WRAPPED.match(data) and not _WRAPPED.match(only or b"") and len(members := _members(data)) == 1:
        inner = bytes(members["result"])
        return container if inner.startswith(b'"') else inner
    return container or data


def is_json(data: bytes) -> bool:
    """It builds no value, so it is quick whatever the size."""
    try:
        _one_value(data)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True
