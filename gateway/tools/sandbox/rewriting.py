"""Fits code as models write it to the sandbox. No line moves, so errors keep their numbers."""

import ast
import re
import warnings
from collections.abc import Iterator
from itertools import accumulate
from textwrap import dedent

from rushlight.catalogue.errors import ToolError

_CALLS = ("call", "call_all", "call_each")
_FENCED = re.compile(r"\s*```\w*\n(.*)```\s*", re.DOTALL)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)

_Edit = tuple[int, int, str]
"""Where it starts in the code's bytes, how many it replaces, and with what."""


def rewritten(code: str) -> str:
    """`await` becomes optional, and the script's value becomes text. Raises `invalid_arguments`."""
    code = dedent(
        (fenced[1] if (fenced := _FENCED.fullmatch(code)) else code).replace("\r\n", "\n")
    ).removeprefix("\ufeff")
    try:
        data = code.encode()
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(data)
    except SyntaxError as error:
        raise ToolError("invalid_arguments", f"line {error.lineno}: {error.msg}. Nothing ran.") from None
    except (ValueError, RecursionError, MemoryError):
        raise ToolError(
            "invalid_arguments", "This code nests too deeply, or is not text. Nothing ran."
        ) from None
    starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
    pieces, done = [], 0
    for at, length, text in sorted(_edits(tree, starts), key=lambda edit: edit[0]):
        pieces += [data[done:at], text.encode()]
        done = at + length
    return b"".join([*pieces, data[done:]]).decode()


def _edits(tree: ast.Module, starts: list[int]) -> Iterator[_Edit]:
    """An outer edit comes before an inner one that starts at the same place."""

    def span(node: ast.expr) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset is not None
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    for value in _values(tree):
        start, end = span(value)
        yield from ((start, 0, "_result(await _awaited(("), (end, 0, ")))"))
    for node in ast.walk(tree):
        match node:
            case ast.Await(value=ast.Call(func=ast.Name(id=name))) if name in _CALLS:
                start, end = span(node)
                yield from ((start, len("await"), "("), (end, 0, ")"))
            case ast.Await():
                start, end = span(node)
                yield from ((start, len("await"), "await _awaited("), (end, 0, ")"))
            case ast.Attribute(value=ast.Name(id="asyncio"), attr="gather"):
                start, end = span(node)
                yield start, end - start, "_gather"
            case ast.Call(func=ast.Name(id="any" | "all" | "next"), args=[ast.GeneratorExp() as loop, *_]):
                _check_not_lazy(loop)


def _values(tree: ast.Module) -> Iterator[ast.expr]:
    pending: list[ast.AST] = [tree]
    for node in pending:
        if isinstance(node, ast.Return) and node.value:
            yield node.value
        elif not isinstance(node, (*_SCOPES, ast.expr)):
            pending += ast.iter_child_nodes(node)
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        yield last.value


def _check_not_lazy(loop: ast.GeneratorExp) -> None:
    """The sandbox runs a generator to its end, which would make calls that Python would not."""
    for part in (loop.elt, *(test for clause in loop.generators for test in clause.ifs)):
        if any(isinstance(node, ast.Name) and node.id in _CALLS for node in ast.walk(part)):
            message = (
                f"line {loop.lineno}: a generator does not stop early here. Use a for loop. Nothing ran."
            )
            raise ToolError("invalid_arguments", message)
