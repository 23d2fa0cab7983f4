"""Reads values that a document may have left out, or given the wrong type."""

from typing import Any


def as_text(value: Any) -> str:
    return value if type(value) is str else str(value) if type(value) in (int, float) else ""


def as_texts(value: Any) -> list[str]:
    return [text for item in (value if type(value) is list else [value]) if (text := as_text(item))]


def is_true(value: Any) -> bool:
    return value is True or value == "true"
