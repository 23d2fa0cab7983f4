"""Applies a JMESPath expression to JSON, digits intact. As a program: expression, newline, JSON on stdin."""

import sys

import jmespath
import msgspec

from rushlight.gateway.tools.results import exact_jmespath
from rushlight.gateway.tools.results.child_limits import limit_resources


def evaluate(expression: str, text: bytes) -> bytes:
    """Raises `ValueError` with a message for the caller."""
    try:
        document = exact_jmespath.decode(text)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("this result is not JSON, so read it page by page") from None
    except ArithmeticError:
        raise ValueError("this result has a number out of range, so read it page by page") from None
    try:
        return exact_jmespath.encode(exact_jmespath.search(expression, document))
    except jmespath.exceptions.JMESPathTypeError as error:  # Its own message holds the whole value.
        wanted = " or ".join(error.expected_types)
        raise ValueError(f"{error.function_name}() needs {wanted}, and got {error.actual_type}") from None
    except ArithmeticError:
        raise ValueError("a number has too many digits to work with exactly") from None
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def _main() -> None:
    limit_resources()
    expression = msgspec.json.decode(sys.stdin.buffer.readline())
    try:
        selected = evaluate(expression, sys.stdin.buffer.read())
    except ValueError as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(3)
    if len(selected) > int(sys.argv[1]):
        sys.exit(1)
    sys.stdout.buffer.write(selected)


if __name__ == "__main__":
    _main()
