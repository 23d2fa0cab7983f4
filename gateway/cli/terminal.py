"""Talking to the person at the terminal."""

import io
import re
import sys
from typing import Any

import click

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Documents and results are other people's text: they must not drive the terminal."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def ask_at_terminal(question: dict[str, Any]) -> dict[str, Any]:
    """Prompts on stderr for each field of an elicitation. It always accepts; Ctrl-C raises `click.Abort`."""
    click.echo(printable(question["message"]), err=True)
    content: dict[str, Any] = {}
    for key, field in question["requestedSchema"].get("properties", {}).items():
        label = printable(field.get("title", key))
        if field.get("type") == "boolean":
            content[key] = click.confirm(label, err=True)
        else:
            kind = {"integer": int, "number": float}.get(field.get("type"), str)
            choices = click.Choice(field["enum"]) if "enum" in field else None
            content[key] = click.prompt(label, field.get("default"), type=choices or kind, err=True)
    return {"action": "accept", "content": content}


def buffer_stdout() -> None:
    """Under PYTHONUNBUFFERED, a write that a signal interrupts, such as a child's exit, loses its rest."""
    if isinstance(raw := getattr(sys.stdout, "buffer", None), io.FileIO):
        buffered = io.BufferedWriter(io.FileIO(raw.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffered, sys.stdout.encoding, sys.stdout.errors, line_buffering=True)
