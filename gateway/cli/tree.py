"""The root of the command tree."""

from typing import Any

import click

from rushlight.gateway.cli import (
    asking,
    demo,
    editors,
    exploring,
    indexing,
    initialising,
    inspecting,
    policy,
    remote,
    serving,
)


class _Tree(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # In the order of use, not of the alphabet.

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            from rushlight.gateway.config.table import ConfigError

            if isinstance(error, ConfigError):
                raise click.ClickException(str(error)) from None
            raise


@click.group(cls=_Tree, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="rushlight")
def rushlight() -> None:
    """Show any number of operations to an AI assistant as three MCP tools."""


for _command in (
    demo.demo,
    initialising.init,
    serving.start,
    serving.stream,
    remote.bridge,
    remote.login,
    asking.search,
    asking.details,
    asking.call,
    exploring.explore,
    inspecting.check,
    inspecting.size,
    inspecting.tools,
    indexing.index,
    indexing.evaluate,
    policy.policy,
    *editors.GROUPS,
):
    rushlight.add_command(_command)
