"""Adds the `mcp` command to a user's own CLI. Until that command runs, this imports next to nothing."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

_HELP = "Offer this program's commands to an AI assistant, over MCP."
# Every word after `mcp`, `--help` too, belongs to Rushlight's own tree.
_UNPARSED: dict[str, Any] = {
    "allow_extra_args": True,
    "ignore_unknown_options": True,
    "help_option_names": [],
}

_Run = Callable[[Sequence[str]], NoReturn]


def add_mcp(
    cli: Any,
    *,
    name: str = "mcp",
    source: str | None = None,
    expose: Callable[[tuple[str, ...]], bool] | None = None,
    command: Sequence[str] | None = None,
    table: dict[str, Any] | None = None,
    **settings: Any,
) -> None:
    """`cli` is the program's root Click group, Typer app or argparse parser, with its commands added.

    `source` begins each tool's name, `expose` picks commands by their path, and `command` starts the
    program. `table` has further keys of the source, and `settings` go to `Gateway`.
    """

    def run(arguments: Sequence[str]) -> NoReturn:
        from rushlight.gateway.cli.subcommand import run_hosted

        def exposed(path: tuple[str, ...]) -> bool:
            return path[:1] != (name,) and (expose is None or expose(path))

        run_hosted(
            arguments, name, source, command, {**(table or {}), "cli": cli, "expose": exposed}, settings
        )

    if hasattr(cli, "registered_commands"):
        _add_to_typer(cli, name, run)
    elif hasattr(cli, "add_command"):
        _add_to_click(cli, name, run)
    elif getattr(cli, "_subparsers", None):
        _add_to_argparse(cli, name, run)
    else:
        _refuse()


def _add_to_click(group: Any, name: str, run: _Run) -> None:
    import click

    callback = click.pass_context(lambda context: run(context.args))
    group.add_command(click.Command(name, _UNPARSED, callback, help=_HELP))
    group.parse_args = _taking_over(group.parse_args, name, run)


def _taking_over(parse_args: Callable[..., Any], name: str, run: _Run) -> Callable[..., Any]:
    """An editor passes none of the root's options, and what the root's callback prints is not MCP."""

    def parse(*given: Any) -> Any:
        *_, context, words = given
        if words[:1] == [name] and not context.resilient_parsing:
            run(words[1:])
        return parse_args(*given)

    return parse


def _add_to_typer(app: Any, name: str, run: _Run) -> None:
    import typer

    # Typer runs a lone command without its name, and a second one would end that.
    if len(app.registered_commands) == 1 and not (app.registered_groups or app.registered_callback):
        _refuse()

    @app.command(name, help=_HELP, context_settings=_UNPARSED)  # type: ignore[untyped-decorator]
    def mcp(context: typer.Context) -> None:
        run(context.args)

    base = typer.main.solve_typer_info_defaults(typer.models.TyperInfo(app)).cls or typer.core.TyperGroup
    root = type(base.__name__, (base,), {"parse_args": _taking_over(base.parse_args, name, run)})
    (app.registered_callback or app.info).cls = root


def _add_to_argparse(parser: Any, name: str, run: _Run) -> None:
    (commands,) = (action for action in parser._actions if hasattr(action, "add_parser"))
    commands.add_parser(name, help=_HELP).parse_known_args = lambda words, namespace=None: run(words)
    parse_known_args = parser.parse_known_args

    def parse(args: Sequence[str] | None = None, namespace: Any = None) -> Any:
        words = sys.argv[1:] if args is None else list(args)
        if words[:1] == [name]:  # Or a positional of the root would take it.
            run(words[1:])
        return parse_known_args(words, namespace)

    parser.parse_known_args, parser.rushlight_word = parse, name


def _refuse() -> NoReturn:
    raise TypeError(
        "add_mcp needs a Click group, Typer app or argparse parser that already has subcommands. "
        "For a program without any, use a [sources.NAME] table with `cli`."
    )
