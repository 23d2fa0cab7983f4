"""Which commands become operations, and what their schemas say."""

import argparse
import enum
import json
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Annotated

import click
import pytest
import typer

from rushlight.gateway import annotate
from rushlight.gateway.runtime.health import report
from rushlight.gateway.sources.cli.frameworks import read_tree


class Size(enum.Enum):
    small = "small"
    large = "large"


def click_tree():
    @click.group()
    @click.option("--verbose", "-v", count=True)
    @click.version_option("1")
    def cli(verbose): ...

    @cli.group()
    def box(): ...

    @box.command()
    @annotate(destructive=False, title="Pack")
    @click.option("--verbose", "-v", count=True)
    @click.option("--size", type=click.Choice(Size), default=Size.small, help="How big.")
    @click.option("--weight", type=click.IntRange(1, 9), required=True)
    @click.option("--wrap/--no-wrap", default=True)
    @click.option("--old", hidden=True)
    @click.argument("items", nargs=-1, required=True, type=click.File())
    def pack(**given):
        """Pack a box."""

    for name in ("mcp", "completion", "marked"):
        cli.command(name)(lambda: None)
    cli.commands["marked"].rushlight_hidden = True
    cli.command("secret", hidden=True)(lambda: None)
    cli.command("old", deprecated=True)(lambda: None)
    return cli


def typer_tree():
    app, box = typer.Typer(), typer.Typer()
    app.add_typer(box, name="box")

    @app.callback()
    def main(verbose: Annotated[int, typer.Option("--verbose", "-v", count=True)] = 0): ...

    @box.command()
    @annotate(destructive=False, title="Pack")
    def pack(
        items: list[Path],
        weight: Annotated[int, typer.Option(min=1, max=9)],
        verbose: Annotated[int, typer.Option("--verbose", "-v", count=True)] = 0,
        size: Annotated[Size, typer.Option(help="How [bold]big[/bold].")] = Size.small,
        wrap: bool = True,
        old: Annotated[str, typer.Option(hidden=True)] = "",
    ):
        """Pack a box."""

    @app.command()
    def marked(): ...

    marked.rushlight_hidden = True
    app.command("mcp")(lambda: None)
    app.command("secret", hidden=True)(lambda: None)
    app.command("old", deprecated=True)(lambda: None)
    return app


def argparse_tree():
    parser = argparse.ArgumentParser()
    parser.add_argument("-v", "--verbose", action="count")
    parser.add_argument("--version", action="version", version="1")
    commands = parser.add_subparsers()
    pack = commands.add_parser("box").add_subparsers().add_parser("pack", aliases=["p"], help="Pack a box.")
    annotate(pack, destructive=False, title="Pack")
    pack.add_argument("-v", "--verbose", action="count")
    pack.add_argument("--size", choices=["small", "large"], default="small", help="How big.")
    pack.add_argument("--weight", type=int, choices=range(1, 10), required=True)
    pack.add_argument("--wrap", action=argparse.BooleanOptionalAction, default=True)
    pack.add_argument("--old", help=argparse.SUPPRESS)
    pack.add_argument("items", nargs="+", type=Path)
    commands.add_parser("mcp")
    commands.add_parser("secret", help=argparse.SUPPRESS)
    commands.add_parser("marked").rushlight_hidden = True
    return parser


each_framework = pytest.mark.parametrize("tree", [click_tree, typer_tree, argparse_tree])


async def names(client):
    return sorted(hit["name"] for hit in (await client.search(limit=20)).json["tools"])


async def schema(client, name):
    return (await client.details(name)).json["inputSchema"]["properties"]


@each_framework
async def test_a_visible_command_is_described_by_its_parameters(front, tree):
    client = await front(tree)

    details = (await client.details("app_box_pack")).json
    flags, args = details["inputSchema"]["properties"].values()

    assert await names(client) == ["app_box_pack"]
    assert (details["origin"], details["description"]) == ("box pack", "Pack a box.")
    assert details["annotations"] == {"title": "Pack", "destructiveHint": False}
    assert flags["required"] == ["weight"]
    assert flags["properties"] == {
        "size": {"type": "string", "enum": ["small", "large"], "default": "small", "description": "How big."},
        "weight": {"type": "integer", "minimum": 1, "maximum": 9},
        "wrap": {"type": "boolean", "default": True},
        "verbose": {"type": "integer", "minimum": 0, "maximum": 100},
        "global.verbose": {"type": "integer", "minimum": 0, "maximum": 100},
    }
    assert args["minItems"] == 1 and "path" in args["items"]["description"]


@each_framework
async def test_each_flag_stands_with_its_own_command(front, tree):
    flags = {"weight": 2.0, "wrap": False, "verbose": 2, "global.verbose": 1}

    reply = await (await front(tree)).call("app_box_pack", {"flags": flags, "args": ["-a"]})

    words = "--verbose box pack --weight=2 --no-wrap --verbose --verbose -- -a"
    assert json.loads(reply.json["stdout"]) == words.split()


async def test_a_predicate_picks_commands(front):
    group = click.Group(commands=[click.Command("a"), click.Group("b", [click.Command("c")])])

    assert await names(await front(group, expose=lambda path: path == ("b", "c"))) == ["app_b_c"]


async def test_a_program_without_subcommands_is_one_operation(front):
    app = typer.Typer()

    @app.command()
    def greet(name: str, loud: Annotated[bool, typer.Option("--loud")] = True): ...

    client = await front(app)

    assert await names(client) == ["app_run"]
    assert list((await schema(client, "app_run"))["flags"]["properties"]) == ["loud"]
    assert (
        await client.call("app_run", {"flags": {"loud": False}, "args": ["a"]})
    ).code == "invalid_arguments"


async def test_surplus_words_cannot_name_another_command(front):
    commands = [click.Command("a"), click.Command("wipe", hidden=True)]
    client = await front(click.Group(commands=commands, chain=True, invoke_without_command=True))

    for name in ("app_run", "app_a"):
        assert (await client.call(name, {"args": ["wipe"]})).code == "invalid_arguments"


async def test_positionals_are_checked_by_place(front):
    kinds = [click.Argument(["n"], type=int), click.Argument(["src"], nargs=-1), click.Argument(["to"])]
    client = await front(click.Command("copy", params=kinds))

    assert not (await client.call("app_run", {"args": [1, "a", "b"]})).failed
    for args in (["a", "b"], [1]):
        assert (await client.call("app_run", {"args": args})).code == "invalid_arguments"


async def test_a_default_from_the_environment_is_not_shown(front, monkeypatch):
    monkeypatch.setenv("DEPOT_KEY", "key-of-the-depot")
    parser = argparse.ArgumentParser()
    parser.add_argument("--key", default="key-of-the-depot", help="100%% needed (%(default)s)")
    parser.add_argument("--port", default=80, type=int, help="Default: %(default)s")

    flags = (await schema(await front(parser), "app_run"))["flags"]["properties"]

    assert flags["key"] == {"type": "string", "description": "100% needed (…)"}
    assert flags["port"]["description"] == "Default: 80"


async def source_report(started, tree, **keys):
    gateway = await started({"app": {"cli": tree, "command": [sys.executable], **keys}})
    return json.dumps((await report(gateway.runtime))["sources"])


async def test_a_command_that_fails_to_load_costs_only_itself(front):
    class Lazy(click.Group):
        def list_commands(self, context):
            return ["broken", "fine"]

        def get_command(self, context, name):
            return click.Command(name) if name == "fine" else __import__("no_such_plugin")

    assert await names(await front(Lazy())) == ["app_fine"]


@pytest.mark.slow
async def test_a_placeholder_is_resolved_as_in_a_run(front):
    client = await front("huggingface_hub.cli.hf:app", expose=lambda path: path == ("download",))

    assert "revision" in (await schema(client, "app_download"))["flags"]["properties"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"tree": "os:sep"}, "not a str"),
        ({"tree": lambda: sys.exit(2)}, "cannot read the commands: SystemExit"),
        ({"command": ["no-such-program"]}, "no such program"),
        ({"cwd": "no-such-folder"}, "is not a folder"),
        ({"expose": "os:sep"}, "expose should name a function"),
    ],
)
async def test_a_wrong_setting_is_named(started, keys, cause):
    assert cause in await source_report(started, **{"tree": click_tree} | keys)


def test_a_misspelt_annotation_is_an_error():
    with pytest.raises(TypeError, match="readonly is not an annotation"):
        annotate(readonly=True)
    with pytest.raises(TypeError, match="should be a bool"):
        annotate(read_only="no")


def test_nothing_unneeded_is_imported():
    script = """
import argparse, sys
from rushlight.gateway import annotate
assert not {"asyncio", "msgspec", "pydantic"} & sys.modules.keys()
from rushlight.gateway.sources.cli.source import read_tree
read_tree(argparse.ArgumentParser())
assert not {"click", "typer"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0


def test_a_tree_is_read_while_typer_is_half_imported(monkeypatch):
    monkeypatch.setitem(sys.modules, "typer", ModuleType("typer"))

    assert read_tree(click.Command("run")).parser == "click"
