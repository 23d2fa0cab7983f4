"""One program in three frameworks, which prints what it was given: `echoes.py FRAMEWORK WORD…`."""

import argparse
import json
import sys
from typing import Annotated


def with_click():
    import click

    @click.group()
    @click.option("--site")
    @click.argument("zone")
    def cli(site, zone):
        pass

    @cli.command()
    @click.option("--label")
    @click.option("-s", "short")
    @click.option("--tag", multiple=True)
    @click.option("--pair", nargs=2)
    @click.argument("first")
    @click.argument("rest", nargs=-1)
    @click.pass_context
    def echo(context, **given):
        print(json.dumps(context.parent.params | given))

    return cli


def with_typer():
    import typer

    app = typer.Typer()

    @app.callback()
    def main(zone: str, site: str | None = None):
        pass

    @app.command()
    def echo(
        context: typer.Context,
        first: str,
        rest: Annotated[list[str] | None, typer.Argument()] = None,
        label: str | None = None,
        short: Annotated[str | None, typer.Option("-s")] = None,
        tag: list[str] | None = None,
        pair: tuple[str, str] | None = None,
    ):
        print(json.dumps(context.parent.params | context.params))

    return typer.main.get_command(app)


def with_argparse():
    parser = argparse.ArgumentParser(fromfile_prefix_chars="@")
    parser.add_argument("--site")
    parser.add_argument("zone")
    echo = parser.add_subparsers(required=True).add_parser("echo")
    echo.add_argument("--label")
    echo.add_argument("-s", dest="short")
    echo.add_argument("--tag", action="append")
    echo.add_argument("--pair", nargs=2)
    echo.add_argument("first")
    echo.add_argument("rest", nargs="*")
    return parser


TREES = {"click": with_click, "typer": with_typer, "argparse": with_argparse}


def run(tree, words):
    if isinstance(tree, argparse.ArgumentParser):
        print(json.dumps(vars(tree.parse_args(words))))
    else:
        tree.main(words, standalone_mode=False)


if __name__ == "__main__":
    run(TREES[sys.argv[1]](), sys.argv[2:])
