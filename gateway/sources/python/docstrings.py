"""What a function says about itself."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import docstring_parser


@dataclass(frozen=True, slots=True)
class Documentation:
    description: str
    parameters: dict[str, str] = field(default_factory=dict)


def documentation(function: Callable[..., Any]) -> Documentation:
    """Reads Google, NumPy, reST and Epydoc styles."""
    text = inspect.getdoc(function.func if isinstance(function, partial) else function) or ""
    if "\n" not in text:
        return Documentation(text)
    parsed = docstring_parser.parse(text)
    paragraphs = [(parsed.description or "").strip()]
    if parsed.returns and parsed.returns.description:
        paragraphs.append(f"Returns: {parsed.returns.description}")
    notes = {
        parameter.arg_name: parameter.description for parameter in parsed.params if parameter.description
    }
    return Documentation("\n\n".join(paragraphs), notes)
