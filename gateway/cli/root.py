"""The root of the command tree."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from itertools import chain
from typing import Any

import click

# In the order of use, each with its module. The editors' commands follow.
_MODULES = {
    name: module
    for module, names in (
        ("demo", "demo"),
        ("init", "init"),
        ("start", "start stream"),
        ("bridge", "bridge login"),
        ("search", "search details call script"),
        ("explore", "explore"),
        ("check", "check size tools"),
        ("diff", "lock diff"),
        ("index", "index eval"),
        ("policy", "policy"),
        ("usage", "usage"),
        ("connections", "connections"),
    )
    for name in names.split()
}


def _commands_in(module: str) -> dict[str, click.Command]:
    members = vars(import_module(f"rushlight.gateway.cli.commands.{module}"))
    found = members.get("GROUPS") or members.values()
    return {str(command.name): command for command in found if isinstance(command, click.Command)}


class _Commands(Mapping[str, click.Command]):
    """Imports only the command that is asked for."""

    def __getitem__(self, name: str) -> click.Command:
        return _commands_in(_MODULES.get(name, "editors"))[name]

    def __iter__(self) -> Iterator[str]:
        return chain(_MODULES, _commands_in("editors"))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # In the order of use, not of the alphabet.

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            from rushlight.gateway.errors import ConfigError

            if isinstance(error, ConfigError):
                raise click.ClickException(str(error)) from None
            raise


@click.group(
    cls=_Root,
    commands=_Commands(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="rushlight")
def rushlight() -> None:
    """Show any number of operations to an AI assistant as three MCP tools."""
