"""Applies a JMESPath expression to JSON, digits intact. As a program: expression, newline, JSON on stdin."""

import sys
from typing import Any

import jmespath
import msgspec

MEMORY_BYTES = 2_000_000_000

# JMESPath's functions recognise a number by the name of its type.
_Spelled: Any = type("float", (float,), {"__slots__": ("spelling",)})


def _number(spelling: str) -> Any:
    number = _Spelled(spelling)
    number.spelling = spelling
    return number


def _spelling(number: Any) -> msgspec.Raw:
    if not isinstance(number, _Spelled):
        raise TypeError("an expression reference is not a value")
    return msgspec.Raw(number.spelling.encode())


def evaluate(expression: str, text: bytes) -> bytes:
    """Raises `ValueError` with a message for the caller."""
    try:
        document = msgspec.json.Decoder(float_hook=_number).decode(text)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("this result is not JSON, so read it page by page") from None
    try:
        return msgspec.json.encode(jmespath.search(expression, document), enc_hook=_spelling)
    except jmespath.exceptions.JMESPathTypeError as error:  # Its own message holds the whole value.
        wanted = " or ".join(error.expected_types)
        raise ValueError(f"{error.function_name}() needs {wanted}, and got {error.actual_type}") from None
    except (TypeError, OverflowError, RecursionError) as error:
        raise ValueError(str(error)) from None


def limit_resources() -> None:
    """Caps this process's memory and CPU time for good, so it is for a child process. Linux only."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))  # In case the gateway is killed first.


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
