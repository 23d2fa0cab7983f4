"""What a function says about itself."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import docstring_parser
from docstring_parser.common import DocstringExample, DocstringParam, DocstringRaises

_FOR_PROGRAMMERS = (DocstringParam, DocstringRaises, DocstringExample)
_ASIDE = re.compile(r"^(?:Notes?|Warnings?|Important|Caution|Danger):\n(?:(?: .*)?\n)*(?: .*)?", re.MULTILINE)
"""Google-style sections that the parser would drop."""


@dataclass(frozen=True, slots=True)
class Documentation:
    """What a model should read of a docstring: examples and lists of exceptions are left out."""

    description: str
    parameters: dict[str, str] = field(default_factory=dict)


def documentation(function: Callable[..., Any]) -> Documentation:
    """Reads Google, NumPy, reST and Epydoc styles."""
    text = inspect.getdoc(function.func if isinstance(function, partial) else function) or ""
    if "\n" not in text:
        return Documentation(text)
    parsed = docstring_parser.parse(_ASIDE.sub("", text))
    paragraphs = [(parsed.description or "").strip(), *(aside.strip() for aside in _ASIDE.findall(text))]
    paragraphs += (
        f"{index.args[0].capitalize()}: {index.description}"
        for index in parsed.meta
        if index.description and not isinstance(index, _FOR_PROGRAMMERS)
    )
    notes = {
        parameter.arg_name: parameter.description for parameter in parsed.params if parameter.description
    }
    return Documentation("\n\n".join(paragraphs), notes)
