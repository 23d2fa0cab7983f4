"""Which program the command tree is part of: `rushlight` itself, or a user's own CLI."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import click


@dataclass(frozen=True, slots=True)
class Launcher:
    """A host CLI puts its own in the context's `obj`."""

    name: str
    command: tuple[str, ...]
    """How an editor starts it: an absolute program, and its arguments up to and including `start`."""
    sources: Mapping[str, Any] = field(default_factory=dict)
    """What it serves without documents or a configuration."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Further keywords for `Gateway`."""


def current_launcher() -> Launcher:
    """The host CLI's while a command runs as `my-tool mcp`, and otherwise Rushlight's own."""
    # -P: the editor's working folder is someone's project, and must not supply modules.
    own = Launcher("rushlight", (sys.executable, "-P", "-m", "rushlight.gateway.cli", "start"))
    context = click.get_current_context(silent=True)  # A worker process has none.
    return (context and context.find_object(Launcher)) or own
