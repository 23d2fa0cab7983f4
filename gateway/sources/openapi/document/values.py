"""Reads values that a document may have left out, or given the wrong type."""

from typing import Any


def as_text(value: Any) -> str:
    """A number is written out, since YAML reads `version: 2.0` as one. Any other non-string is empty."""
    return value if type(value) is str else str(value) if type(value) in (int, float) else ""


def as_texts(value: Any) -> list[str]:
    """A lone value counts as a list of one. Items that give no text are dropped."""
    return [text for item in (value if type(value) is list else [value]) if (text := as_text(item))]


def is_true(value: Any) -> bool:
    """Documents also write the string "true". Nothing else counts, however truthy."""
    return value is True or value == "true"
