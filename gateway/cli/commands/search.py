"""`search`, `details`, `call` and `script`: what an assistant would get, from a terminal."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rushlight.gateway.cli.options import CatalogueOptions, catalogue_options, json_option
from rushlight.gateway.cli.terminal import ask_at_terminal, printable

if TYPE_CHECKING:
    from rushlight.gateway.gateway import Gateway
    from rushlight.gateway.tools.local_client import Reply

_DOCUMENT = re.compile(r"https?://\S+|[^{].*\.(json|ya?ml|gz)", re.IGNORECASE)


def split_words(options: CatalogueOptions) -> tuple[CatalogueOptions, list[str]]:
    """Documents and the command's own words share the arguments, in either order."""
    given = list(options.documents)
    documents = [word for word in given if _DOCUMENT.fullmatch(word) and "#/" not in word]
    if not documents and not options.config and given and given[0] and Path(given[0]).is_dir():
        documents = given[:1] if "/" in given[0] or not Path("rushlight.toml").exists() else []
    return replace(options, documents=documents), [word for word in given if word not in documents]


@click.command(options_metavar="[OPTIONS] [QUERY]...")
@catalogue_options(as_caller=True)
@click.option("--limit", type=int, help="Hits to show.  [default: 5]")
@click.option("--cursor", help="Continue a search; needs [cursors] keys.")
@json_option
def search(options: CatalogueOptions, limit: int | None, cursor: str | None, as_json: bool) -> None:
    """Find operations. Put ; between several questions. With no query, browse."""
    options, words = split_words(options)

    async def work(gateway: "Gateway") -> "Reply":
        if not gateway.settings.sources:
            raise click.ClickException("The configuration names no sources, so there is nothing to search.")
        if words and gateway.settings.search.model and gateway.snapshot.rankers[0].kind == "keywords":
            click.echo(
                "Ranked by keywords only. Run the index command once to rank by meaning too.", err=True
            )
        return await options.client(gateway).search(" ".join(words), limit, cursor)

    reply = options.run(work, ranks=bool(words))
    if as_json or reply.failed:
        return _show(reply, as_json)
    page = reply.json
    width = max((len(hit["name"]) for hit in page["tools"]), default=0)
    for hit in page["tools"]:
        marks = [
            hit.get("origin"),
            *(key.replace("_", "-") for key in ("read_only", "deprecated") if key in hit),
        ]
        aside = click.style(printable("".join(f"  [{mark}]" for mark in marks if mark)), dim=True)
        click.echo(f"{click.style(hit['name'].ljust(width), bold=True)}  {printable(hit['summary'])}{aside}")
        for key in ("args", "returns"):
            if key in hit:
                click.echo(click.style(f"    {key}: {printable(hit[key]) or '(none)'}", dim=True))
    if "also" in page:
        click.echo(f"\nAlso: {', '.join(page['also'])}")
    for key in ("sources", "tags"):
        if key in page:
            click.echo(printable(f"\n{key.title()}: {', '.join(f'{k} ({n})' for k, n in page[key].items())}"))
    if "hint" in page:
        click.echo(page["hint"], err=True)
    return None


@click.command(options_metavar="[OPTIONS] NAME")
@catalogue_options(as_caller=True)
@json_option
def details(options: CatalogueOptions, as_json: bool) -> None:
    """Show an operation's description and schema."""
    options, words = split_words(options)
    expect_words(words, 1, "the operation's NAME")
    _show(options.run(lambda gateway: options.client(gateway).details(words[0])), as_json)


@click.command(options_metavar="[OPTIONS] NAME [ARGUMENTS]")
@catalogue_options(as_caller=True)
@click.option("--all", "whole", is_flag=True, help="Print every page of a long result.")
@click.option("--select", metavar="JMESPATH", help="Print only this part of a JSON result.")
@json_option
def call(options: CatalogueOptions, whole: bool, select: str | None, as_json: bool) -> None:
    """Run an operation. ARGUMENTS is a JSON object, or - to read one from standard input."""
    options, words = split_words(options)
    expect_words(words, 2, "the operation's NAME, then its arguments as one JSON object")
    name, arguments = [*words, ""][:2]
    if arguments == "-":
        arguments = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    _call(options, name, arguments, select, whole, as_json)


@click.command(options_metavar="[OPTIONS] FILE")
@catalogue_options(as_caller=True)
@json_option
def script(options: CatalogueOptions, as_json: bool) -> None:
    """Run a Python script of calls, and print its value. FILE may be - for standard input."""
    options, words = split_words(options)
    expect_words(words, 1, "the script's FILE")
    try:
        code = (sys.stdin.buffer.read() if words[0] == "-" else Path(words[0]).read_bytes()).decode(
            "utf-8-sig"
        )
    except (OSError, UnicodeError) as error:
        raise click.ClickException(
            f"cannot read {words[0]}: {getattr(error, 'strerror', 'it is not UTF-8 text')}"
        ) from None
    _call(options, "script", {"code": code}, None, not as_json, as_json)


def _call(
    options: CatalogueOptions, name: str, arguments: Any, select: str | None, whole: bool, as_json: bool
) -> None:
    async def work(gateway: "Gateway") -> "Reply":
        client = options.client(gateway)
        reply = await client.call(
            name, arguments, select=select, ask=ask_at_terminal if sys.stdin.isatty() else None
        )
        gateway.files.abandon()
        return await client.whole(reply) if whole else reply

    reply = options.run(work)
    _show(reply, as_json)
    if "next" in reply.note and "total_bytes" in reply.note and not as_json:
        click.echo("This is the first page. Add --all for the whole result.", err=True)


def expect_words(words: Sequence[str], most: int, wanted: str) -> None:
    """Raises `click.UsageError`, asking for `wanted`, unless there are from one to `most` words."""
    if not 1 <= len(words) <= most:
        raise click.UsageError(f"Give {wanted}.")


def _show(reply: "Reply", as_json: bool) -> None:
    """With `--json`, the very text that an assistant gets: one block on each line."""
    from rushlight.catalogue.text import to_json

    for block in reply.result["content"]:
        is_note = reply.has_note and block is reply.result["content"][-1]
        if as_json:
            click.echo(block["text"] if block["type"] == "text" else to_json(block))
        elif reply.note or not is_note:
            click.echo(printable(_readable(block)), err=is_note or reply.code is not None)
    if reply.failed:
        raise click.exceptions.Exit(1)


def _readable(block: dict[str, Any]) -> str:
    import msgspec

    if block["type"] != "text":
        return str(block.get("uri") or f"[{block['type']} {block.get('mimeType', '')}: use --json to get it]")
    try:
        return msgspec.json.format(str(block["text"]), indent=2)
    except (msgspec.DecodeError, RecursionError):
        return str(block["text"])
