"""Runs the command tree as `my-tool mcp`."""

import copy
import os
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from rushlight.catalogue.names import derive_source_name
from rushlight.gateway.cli.launcher import Launcher
from rushlight.gateway.cli.tree import rushlight

_ONLY_FOR_RUSHLIGHT = ("demo", "init", "bridge", "login")


def run_hosted(
    arguments: Sequence[str],
    word: str,
    source: str | None,
    command: Sequence[str] | None,
    table: Mapping[str, Any],
    settings: Mapping[str, Any],
) -> NoReturn:
    name, own_command = _this_program()
    command = [*map(str, command or own_command)]
    sources = {source or derive_source_name(name): {**table, "command": command}}
    tree = copy.copy(rushlight)
    tree.help, tree.params = f"Offer the commands of {name} to an AI assistant, over MCP.", []
    tree.commands = {key: value for key, value in tree.commands.items() if key not in _ONLY_FOR_RUSHLIGHT}
    tree.main(
        list(arguments), f"{name} {word}", obj=Launcher(name, (*command, word, "start"), sources, settings)
    )


def _this_program() -> tuple[str, list[str]]:
    """Its name, and a command that starts it from any folder and with any PATH."""
    script = Path(os.path.abspath(sys.argv[0]))
    if getattr(sys, "frozen", False):
        return Path(sys.executable).stem, [sys.executable]
    spec = sys.modules["__main__"].__spec__
    if spec and spec.name != "__main__":
        module = spec.name.removesuffix(".__main__")
        return module.rpartition(".")[2], [sys.executable, "-m", module]
    installed = script.with_suffix(".exe") if os.name == "nt" else script
    if installed.resolve().parent == Path(sysconfig.get_path("scripts")).resolve() and os.access(
        installed, os.X_OK
    ):
        return script.stem, [str(installed)]
    return script.stem, [sys.executable, str(script)]
