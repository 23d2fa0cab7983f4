"""A Click program."""

import click

from rushlight.gateway import annotate


@click.group()
def cli() -> None:
    """Work with text."""


@cli.command()
@annotate(read_only=True)
@click.option("--times", type=click.IntRange(1, 10), default=1, help="How often to say it.")
@click.argument("words", nargs=-1, required=True)
def shout(times: int, words: tuple[str, ...]) -> None:
    """Say words in capitals."""
    for _ in range(times):
        click.echo(" ".join(words).upper())


if __name__ == "__main__":
    cli()
