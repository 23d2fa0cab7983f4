"""Runs the command tree as `my-tool mcp`."""

import copy
import os
import site
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import click

from rushlight.catalogue.names import derive_source_name
from rushlight.gateway.cli.launcher import Launcher
from rushlight.gateway.cli.root import rushlight

_ONLY_FOR_RUSHLIGHT = ("demo", "init", "bridge", "login")
_RUN_MODULE = (
    "import runpy, sys; sys.path.insert(0, {home!r}); "
    "runpy.run_module({module!r}, run_name='__main__', alter_sys=True)"
)


def run_hosted(
    arguments: Sequence[str],
    word: str,
    source: str | None,
    command: Sequence[str] | None,
    table: Mapping[str, Any],
    settings: Mapping[str, Any],
) -> NoReturn:
    """Serves the host program as a source, then exits. `word` is the subcommand's name, usually `mcp`."""
    name, own_command = _this_program()
    command = [*map(str, command or own_command)]
    sources = {source or derive_source_name(name): {**table, "command": command}}
    tree: click.Group = _without_default_config(rushlight)
    tree.help, tree.params = f"Offer the commands of {name} to an AI assistant, over MCP.", []
    tree.commands = {key: value for key, value in tree.commands.items() if key not in _ONLY_FOR_RUSHLIGHT}
    tree.main(
        list(arguments), f"{name} {word}", obj=Launcher(name, (*command, word, "start"), sources, settings)
    )


def _without_default_config(original: Any) -> Any:
    """A copy of the command, whose help does not promise to read ./rushlight.toml."""
    command = copy.copy(original)
    command.params = list(map(copy.copy, command.params))
    for parameter in command.params:
        if parameter.name == "config":
            parameter.help = "A configuration, for a policy or further sources."
    if isinstance(command, click.Group):
        command.commands = {key: _without_default_config(each) for key, each in command.commands.items()}
    return command


def _this_program() -> tuple[str, list[str]]:
    """Its name, and a command that starts it from any folder and with any PATH."""
    script = Path(os.path.abspath(sys.argv[0]))
    if getattr(sys, "frozen", False):
        return Path(sys.executable).stem, [sys.executable]
    spec = sys.modules["__main__"].__spec__
    if spec and spec.name != "__main__":
        module = spec.name.removesuffix(".__main__")
        # -P: the editor's working folder is someone's project, and must not supply modules.
        words, home = ["-P", "-m", module], str(script.parents[spec.name.count(".")])
        if home not in (*site.getsitepackages(), site.getusersitepackages()):
            words = ["-P", "-c", _RUN_MODULE.format(home=home, module=module)]
        return module.rpartition(".")[2], [sys.executable, *words]
    installed = script.with_suffix(".exe") if os.name == "nt" else script
    if installed.resolve().parent == Path(sysconfig.get_path("scripts")).resolve() and os.access(
        installed, os.X_OK
    ):
        return script.stem, [str(installed)]
    return script.stem, [sys.executable, str(script)]
