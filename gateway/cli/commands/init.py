"""`init`."""

import os
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rushlight.gateway.cli.commands.editors import warn
from rushlight.gateway.cli.editors.known import EDITORS
from rushlight.gateway.cli.options import DEFAULT_CONFIG, FILE, CatalogueOptions, document_tables
from rushlight.gateway.cli.terminal import printable

if TYPE_CHECKING:
    from rushlight.gateway.cli.editors.importer import Draft
    from rushlight.gateway.gateway import Gateway


@click.command()
@click.argument("documents", nargs=-1)
@click.option(
    "--from", "origin", metavar="EDITOR|FILE", help=f"Take servers from {', '.join(EDITORS)} or a file."
)
@click.option("--base-url", metavar="URL", help="Send requests here, not to the documents' servers.")
@click.option("-o", "--output", type=FILE, default=DEFAULT_CONFIG, show_default=True, help="The new file.")
@click.option("--no-measure", is_flag=True, help="Don't start the sources to measure their descriptors.")
def init(
    documents: tuple[str, ...], origin: str | None, base_url: str | None, output: Path, no_measure: bool
) -> None:
    """Write a configuration from OpenAPI documents, or from an editor's servers."""
    from rushlight.gateway.cli.editors.config_writer import save
    from rushlight.gateway.cli.editors.importer import Draft, literal
    from rushlight.gateway.cli.editors.secret_detection import secret_argument

    if not documents and not origin:
        raise click.UsageError("Name an OpenAPI document, or pass --from.")
    draft = Draft(re.sub(r"[^\w.-]", "-", f".{output.stem}-secrets"))

    def place(label: str, text: str) -> str:
        if "://" not in text:
            return literal(os.path.relpath(Path(text).resolve(), output.parent.resolve()))
        return draft.hide(label, text) if secret_argument("", text) else literal(text)

    for name, table in document_tables(documents).items():
        draft.tables[name] = {"openapi": place(f"{name}.openapi", table["openapi"])}
        if base_url:
            draft.tables[name]["base_url"] = place(f"{name}.base_url", base_url)
    if origin:
        _import(draft, origin)
    for note in draft.notes:
        click.echo(printable(note))
    if not draft.tables:
        raise click.ClickException(f"Found no servers to take from {origin}.")
    save(draft, output)
    click.echo(printable(f"Wrote {output}, with: {', '.join(draft.tables)}."))
    if draft.secrets:
        folder = output.parent / draft.secrets_folder
        click.echo(f"Values that may be secret are in {folder}, which only you can read and git ignores.")
    if not no_measure:
        _measure(output)
    editor = EDITORS.get(origin or "")
    command = ["rushlight", editor.name if editor else "claude", "enable", "--config", str(output)]
    others = "" if editor else "    # or claude-code, cursor, vscode"
    click.echo(f"\nNext: {shlex.join(command)}{others}")
    if origin:
        click.echo(
            "Then remove the editor's own entries for these servers, with `disable --server-name NAME`."
        )


def _import(draft: "Draft", origin: str) -> None:
    from rushlight.gateway.cli.editors.importer import Importer
    from rushlight.gateway.cli.editors.server_file import ServerFile

    workspace = Path.cwd()
    if editor := EDITORS.get(origin):
        paths = [editor.user_file(), *([workspace / editor.workspace_file] if editor.workspace_file else [])]
    else:
        paths = [Path(origin).absolute()]
        if not paths[0].exists():
            raise click.UsageError(f"--from takes {', '.join(EDITORS)} or a file; there is no {origin}.")
        for known in EDITORS.values():
            if known.workspace_file and paths[0].match(known.workspace_file):
                workspace = paths[0].parents[known.workspace_file.count("/")]
    files = [ServerFile(path, "mcpServers", "servers") for path in paths]
    servers = {name: entry for file in files for name, entry in file.servers.items()}
    local: Any = files[0].top
    for key in ("projects", str(workspace), "mcpServers"):  # Where `claude mcp add` puts them by default.
        local = local.get(key) if isinstance(local, dict) else None
    importer = Importer(draft, workspace, expands=paths[0].name != EDITORS["claude"].user_file().name)
    for name, entry in (servers | (local if isinstance(local, dict) else {})).items():
        importer.add(name, entry)


def _measure(config: Path) -> None:
    from rushlight.catalogue.text import json_size
    from rushlight.gateway.errors import ConfigError
    from rushlight.gateway.runtime.health import report
    from rushlight.gateway.sources.mcp.source import McpSource
    from rushlight.gateway.tools.size import measure

    async def survey(gateway: "Gateway") -> tuple[dict[str, Any], dict[str, Any]]:
        sizes = await measure(gateway.snapshot, gateway.local_caller)
        sources = [state.source for state in gateway.runtime.sources.states.values()]
        # What the editor loads today is the servers' own descriptors, not the gateway's version of them.
        if tools := [tool for source in sources if isinstance(source, McpSource) for tool in source.listed]:
            sizes |= {"operations": len(tools), "direct_bytes": json_size(tools)}
        return await report(gateway.runtime), sizes

    click.echo("Starting the sources, to measure them...")
    try:
        health, sizes = CatalogueOptions((), config, None, None, False, "off").run(survey)
    except ConfigError as error:
        warn(f"{error}. Put that right, then run `rushlight size`.")
        return
    for source in health["sources"]:
        if source["status"] == "failed":
            warn(f"{source['name']} is not counted: {'; '.join(source['problems'])}")
    if sizes["operations"]:
        click.echo(
            f"\nBefore {sizes['direct_bytes']:>12,} bytes of descriptors, for {sizes['operations']:,} tools"
        )
        click.echo(f"After  {sizes['compact_bytes']:>12,} bytes, for 3")
