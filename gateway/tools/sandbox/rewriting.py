"""Fits code as models write it to the sandbox. No line moves, so errors keep their numbers."""

import ast
import re
import warnings
from collections.abc import Iterator
from itertools import accumulate
from textwrap import dedent

from rushlight.catalogue.errors import ToolError

_CALLS = ("call", "call_all", "call_each")
_READ_WHOLE = (
    "list",
    "tuple",
    "set",
    "dict",
    "sum",
    "min",
    "max",
    "sorted",
    "Counter",
    "join",
    "extend",
    "update",
)
_FENCED = re.compile(r"\s*```\w*\n(.*)```\s*", re.DOTALL)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)

_Edit = tuple[int, int, str]
"""Where it starts in the code's bytes, how many it replaces, and with what."""


def rewritten(code: str) -> str:
    """`await` becomes optional, and the script's value becomes text. Raises `invalid_arguments`."""
    code = (
        (fenced[1] if (fenced := _FENCED.fullmatch(code)) else code)
        .replace("\r\n", "\n")
        .removeprefix("\ufeff")
    )
    # Only where it must be: it also empties the blank lines of a string.
    code = dedent(code) if code.lstrip("\n").startswith((" ", "\t")) else code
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
    nodes = list(ast.walk(tree))
    _check_generators(tree, nodes)
    starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
    pieces, done = [], 0
    for at, length, text in sorted(_edits(tree, nodes, starts), key=lambda edit: edit[0]):
        pieces += [data[done:at], text.encode()]
        done = at + length
    return b"".join([*pieces, data[done:]]).decode()


def _edits(tree: ast.Module, nodes: list[ast.AST], starts: list[int]) -> Iterator[_Edit]:
    """An outer edit comes before an inner one that starts at the same place."""

    def span(node: ast.expr | ast.stmt) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset is not None
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    for statement in _last_expressions(tree.body):
        start, end = span(statement)
        yield from ((start, 0, "return _result(await _awaited(("), (end, 0, ")))"))
    for value in _returned(tree):
        start, end = span(value)
        yield from ((start, 0, "_result(await _awaited(("), (end, 0, ")))"))
    for node in nodes:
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
            case ast.ImportFrom(module="asyncio", names=[ast.alias(name="gather", asname=None)]):
                start, end = span(node)
                yield start, end - start, "gather = _gather"


def _last_expressions(body: list[ast.stmt]) -> Iterator[ast.Expr]:
    """Also in each branch of a last `if` or `try`, where Python itself would give no value."""
    match body[-1:]:
        case [ast.Expr() as last]:
            yield last
        case [ast.If() as last]:
            yield from (*_last_expressions(last.body), *_last_expressions(last.orelse))
        case [ast.Try() as last]:
            for branch in (last.orelse or last.body, *(handler.body for handler in last.handlers)):
                yield from _last_expressions(branch)


def _returned(tree: ast.Module) -> Iterator[ast.expr]:
    pending: list[ast.AST] = [tree]
    for node in pending:
        if isinstance(node, ast.Return) and node.value:
            yield node.value
        elif not isinstance(node, (*_SCOPES, ast.expr)):
            pending += ast.iter_child_nodes(node)


def _check_generators(tree: ast.Module, nodes: list[ast.AST]) -> None:
    """The sandbox runs a generator to its end, which could make calls that Python would not."""
    if not (generators := [node for node in nodes if isinstance(node, ast.GeneratorExp)]):
        return
    read_whole = {
        id(argument)
        for node in nodes
        if isinstance(node, ast.Call) and _name_of(node.func) in _READ_WHOLE
        for argument in node.args
    }
    read_whole |= {id(node.value) for node in nodes if isinstance(node, ast.Starred)}
    loops = [node for node in generators if id(node) not in read_whole]
    if not loops or not _names_in(tree) & set(_CALLS):
        return
    functions = {
        node.name: _names_in(node)
        for node in tree.body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }
    functions |= {
        _name_of(node.targets[0]): _names_in(node)
        for node in tree.body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)
    }
    calling = set(_CALLS)
    while more := {name for name, used in functions.items() if name not in calling and used & calling}:
        calling |= more
    for loop in loops:
        if any(
            _names_in(part) & calling
            for part in (loop.elt, *(test for clause in loop.generators for test in clause.ifs))
        ):
            message = (
                f"line {loop.lineno}: a generator does not stop early here. Use a for loop. Nothing ran."
            )
            raise ToolError("invalid_arguments", message)


def _name_of(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
