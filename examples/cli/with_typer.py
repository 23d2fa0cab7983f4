"""A Typer program."""

from typing import Annotated

import typer

from rushlight.gateway import annotate

app = typer.Typer()


@app.callback()
def main() -> None:
    """Work with text."""


@app.command()
@annotate(read_only=True)
def shout(
    words: list[str],
    times: Annotated[int, typer.Option(min=1, max=10, help="How often to say it.")] = 1,
) -> None:
    """Say words in capitals."""
    for _ in range(times):
        print(" ".join(words).upper())


if __name__ == "__main__":
    app()
