"""`select`, at a bounded cost. A short expression can ask for exponential work."""

import math
from contextlib import AbstractContextManager
from typing import Any

import jmespath
import msgspec
from jmespath.functions import Functions

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.text import clip
from rushlight.gateway.tools.results import select_worker
from rushlight.gateway.tools.results.child_process import run_in_child

MAX_CHARACTERS = 1_000

_FUNCTIONS = sorted(Functions.FUNCTION_TABLE)
_INLINE_WORK = 3_000_000  # Bytes times steps: a few tens of milliseconds at worst.
_INLINE_VALUES = 100_000  # Values times steps, for a result of many tiny ones.
_GROWING_FUNCTIONS = ("join", "to_string", "merge")


def check_expression(expression: str) -> None:
    """Raises `invalid_arguments` for one that is wrong whatever the result, so that nothing need run."""
    try:
        if len(expression) > MAX_CHARACTERS:
            raise ValueError(f"it is over {MAX_CHARACTERS:,} characters")
        _check_functions(jmespath.compile(expression).parsed)
    except (ValueError, RecursionError) as error:
        raise ToolError(
            "invalid_arguments", f"select (JMESPath): {clip(str(error), 400)}\nNothing ran."
        ) from None


def _check_functions(node: Any) -> None:
    if node["type"] == "function_expression" and node["value"] not in _FUNCTIONS:
        raise ValueError(f"there is no function {node['value']}; there are {', '.join(_FUNCTIONS)}")
    for child in _children(node):
        _check_functions(child)


async def select(expression: str, text: bytes, max_bytes: int, slot: AbstractContextManager[None]) -> bytes:
    """Costly work takes `slot` and a child process, whose output `max_bytes` bounds. Raises `ToolError`."""
    try:
        tree = jmespath.compile(expression).parsed
        passes = _steps(tree) * _growth(tree)
        if len(text) * passes <= _INLINE_WORK and text.count(b",") * passes <= _INLINE_VALUES:
            return select_worker.evaluate(expression, text)
        with slot:
            return await _in_own_process(expression, text, max_bytes)
    except (ValueError, RecursionError) as error:
        raise ToolError("invalid_arguments", f"select (JMESPath): {clip(str(error), 400)}") from None


def _children(node: Any) -> list[Any]:
    return [child for child in node["children"] if isinstance(child, dict)]


def _steps(node: Any) -> int:
    return 1 + sum(map(_steps, _children(node)))


def _growth(node: Any) -> float:
    """At most how many times larger than its input the output of `node` can be."""
    if node["type"] == "function_expression" and node["value"] in _GROWING_FUNCTIONS:
        return float("inf")
    if node["type"] == "literal":
        return len(str(node["value"])) / 8 + 1
    growths = [_growth(child) for child in _children(node)]
    if node["type"].startswith("multi_select"):
        return sum(growths)
    return math.prod(growths, start=1.0)


async def _in_own_process(expression: str, text: bytes, max_bytes: int) -> bytes:
    given = [msgspec.json.encode(expression), b"\n", text]
    code, output = await run_in_child(select_worker.__file__, given, str(max_bytes))
    if code == 0:
        return output
    if code == 3:
        raise ValueError(output.decode())
    raise ToolError("too_large", "This select takes too much time or memory. Write a simpler one.")
