"""What a function returned, as content."""

from typing import Any

import pydantic_core

from rushlight.gateway.calls import Blob, Question, Result, text_block


def outcome(value: Any) -> Result | Question:
    """A string goes as it is, bytes as a file, and other data as JSON. A `Result` or `Question` is kept."""
    if isinstance(value, Result | Question):
        return value
    if isinstance(value, bytes | bytearray | memoryview):
        return Result([Blob(bytes(value))])
    if isinstance(value, Blob):
        return Result([value])
    if isinstance(value, list | tuple) and any(isinstance(item, Blob) for item in value):
        return Result([item if isinstance(item, Blob) else text_block(_text(item)) for item in value])
    return Result([text_block(_text(value))], is_text=isinstance(value, str))


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return pydantic_core.to_json(value, by_alias=True, inf_nan_mode="null", bytes_mode="base64").decode()
