"""What a function returned, as content."""

from typing import Any

import pydantic_core

from rushlight.gateway.calls import Blob, Question, Result


def outcome(value: Any) -> Result | Question:
    if isinstance(value, Result | Question):
        return value
    if isinstance(value, str):
        return Result.of_text(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return Result([Blob(bytes(value))])
    if isinstance(value, Blob):
        return Result([value])
    if isinstance(value, list) and value and all(isinstance(item, Blob) for item in value):
        return Result(list(value))
    return Result.of_text(pydantic_core.to_json(value, inf_nan_mode="null", bytes_mode="base64").decode())
