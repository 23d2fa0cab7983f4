"""`demo`."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rushlight.gateway.cli.demo.tour import Step, Tour

_HOST = "127.0.0.1"
_WIDTH = 78


@click.command()
@click.option("--serve", is_flag=True, help="Skip the tour, and stay up for an editor to attach.")
@click.option("--port", default=8080, show_default=True, type=click.IntRange(0, 65535), help="For --serve.")
def demo(serve: bool, port: int) -> None:
    """See the whole job on a bundled API, with no set-up."""
    from rushlight.gateway.cli.demo.server import shop_source

    with shop_source() as table:
        if serve:
            _serve(table, port)
        else:
            _tour(table, port)


def _serve(table: dict[str, str], port: int) -> None:
    from rushlight.gateway.cli.demo.server import SOURCE
    from rushlight.gateway.gateway import Gateway
    from rushlight.gateway.server.listener import listen
    from rushlight.gateway.server.serve import stream

    with listen(_HOST, port) as trial:  # So that the address printed is one that can be had.
        port = trial.getsockname()[1]
    click.echo(f"The shop is open until Ctrl-C. Its own API: {table['base_url']}/orders")
    _section("Attach an editor", _editors(port))
    _section("Then ask", ["What is running out? Restock it.", "Ship the order that is waiting.", ""])
    stream(Gateway({SOURCE: table}), host=_HOST, port=port)


def _tour(table: dict[str, str], port: int) -> None:
    click.echo(f"A small shop's HTTP API is running at {table['base_url']}.")
    click.echo("Starting Rushlight on its OpenAPI document, and connecting an MCP client...")
    from rushlight.gateway.cli.demo.server import shop_source
    from rushlight.gateway.cli.demo.tour import ERRAND, TourError, take_tour
    from rushlight.gateway.server.process import run

    try:
        with shop_source() as twin:
            tour = run(take_tour(table, twin))
    except* TourError as failures:
        raise click.ClickException(str(_first(failures))) from None

    tools = f"The client sees {tour.direct.operations} operations as {len(tour.compact.tools)} tools"
    _section(tools, [", ".join(tour.compact.tools)], tour.compact.tools_size)
    click.echo(f'\nThe errand: "{ERRAND}"')
    hits = tour.search.reply["tools"]
    width = max(len(hit["name"]) for hit in hits)
    _step(1, tour.search, [f"{hit['name']:{width}}  {hit['summary']}" for hit in hits])
    details = tour.details.reply
    takes = f"takes {', '.join(details['inputSchema']['properties'])}, each with its JSON Schema"
    _step(2, tour.details, [details["origin"], details["description"], takes])
    _step(
        3, tour.call, [json.dumps({key: tour.call.reply[key] for key in ("id", "status", "total", "note")})]
    )
    before, after = (f"${sales['refunded'] / 100:.2f}" for sales in (tour.sales_before, tour.sales_after))
    click.echo(f"\nThe shop kept it: refunds in its sales report went from {before} to {after}.")
    _print_costs(tour)
    _print_recall(tour)
    _section("Try it in your editor: run this command with --serve, then", _editors(port))
    _section(
        "Try it on your own API",
        [
            "rushlight size openapi.yaml",
            "rushlight claude enable openapi.yaml    # or claude-code, cursor, vscode",
            "rushlight init --from claude            # put its servers behind three tools",
        ],
    )


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _print_costs(tour: "Tour") -> None:
    opening = [side.tools_size + side.instructions_size for side in (tour.compact, tour.direct)]
    rows = {
        "Tool list and instructions": opening,
        "Search and details": [tour.search.size + tour.details.size, 0],
        "Result": [tour.call.size, tour.call.size],
    }
    rows["Total"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    click.secho(f"\n{'Bytes that the assistant reads':32}{'Three tools':>14}{'Direct mode':>14}", bold=True)
    for label, (compact, direct) in rows.items():
        click.secho(_row(label, compact, direct), bold=label == "Total")
    each = tour.direct.tools_size // len(tour.direct.tools)
    click.echo(f"\nDirect mode lists each operation as a tool, at about {each} bytes apiece here.")
    click.echo(f"The three tools take {tour.compact.tools_size} bytes however many operations there are.")


def _print_recall(tour: "Tour") -> None:
    from rushlight.gateway.cli.demo.tour import RECALL

    click.echo(f'\nA larger errand: "{RECALL}"')
    code = tour.script.arguments["arguments"]["code"].splitlines()
    _section(
        "A script, sent with call_tool", _exchange(code, [json.dumps(tour.script.reply)]), tour.script.size
    )
    click.secho(f"\n{'The same refunds':32}{'By script':>14}{'Call by call':>14}", bold=True)
    click.echo(_row("Requests", 1, len(tour.call_by_call)))
    click.echo(_row("Bytes of results", tour.script.size, sum(step.size for step in tour.call_by_call)))


def _row(label: str, left: int, right: int) -> str:
    return f"   {label:29}{left:>14,}{right:>14,}"


def _editors(port: int) -> list[str]:
    url = f"http://{_HOST}:{port}/mcp"
    return [
        f"Claude Code  claude mcp add --transport http shop {url}",
        "Cursor       in .cursor/mcp.json:",
        f"             {json.dumps({'mcpServers': {'shop': {'url': url}}})}",
        "VS Code      in .vscode/mcp.json:",
        f"             {json.dumps({'servers': {'shop': {'type': 'http', 'url': url}}})}",
    ]


def _step(number: int, step: "Step", reply: list[str]) -> None:
    sent = [f"{key}: {json.dumps(value)}" for key, value in step.arguments.items()]
    _section(f"{number}. {step.tool}", _exchange(sent, reply), step.size)


def _exchange(sent: list[str], got: list[str]) -> list[str]:
    return [
        *(click.style(f"{'  ' if n else '> '}{line}", fg="cyan") for n, line in enumerate(sent)),
        *(f"{'  ' if n else '< '}{line}" for n, line in enumerate(got)),
    ]


def _section(title: str, lines: Iterable[str], size: int | None = None) -> None:
    cost = "" if size is None else click.style(f"{size:,} bytes".rjust(_WIDTH - len(title)), fg="green")
    click.echo(f"\n{click.style(title, bold=True)}{cost}")
    for line in lines:
        click.echo(f"   {line}".rstrip())
