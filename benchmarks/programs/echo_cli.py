"""A small Click program, which has the `mcp` command if `WITH_MCP` is set."""

import os

import click


@click.group()
def cli() -> None:
    """Repeat things."""


@cli.command()
@click.argument("text")
def say(text: str) -> None:
    """Print the text."""
    click.echo(text)


if __name__ == "__main__":
    if "WITH_MCP" in os.environ:
        from rushlight.gateway import add_mcp

        add_mcp(cli)
    cli()
