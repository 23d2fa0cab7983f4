"""`start` and `stream`."""

import gc
from pathlib import Path

import click

from rushlight.gateway.cli.launcher import current_launcher
from rushlight.gateway.cli.options import FILE, CatalogueOptions, catalogue_options

_wire_log = click.option("--wire-log", type=FILE, help="Record the JSON-RPC traffic in this file.")


@click.command()
@catalogue_options("info")
@_wire_log
def start(options: CatalogueOptions, wire_log: Path | None) -> None:
    """Serve over stdio.

    DOCUMENTS are OpenAPI files, folders or URLs; each becomes a source named after its file.
    """
    gc.disable()  # Until start-up is over.
    from rushlight.gateway.sources.openapi.document.worker_start import start_early

    start_early(options.documents)
    from rushlight.gateway.server.pipes import claim_stdio
    from rushlight.gateway.server.serve import serve

    claim_stdio()
    serve(options.gateway(), wire_log=wire_log)


@click.command()
@catalogue_options("info")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs [auth].")
@click.option("--port", default=8080, show_default=True, type=click.IntRange(0, 65535))
@click.option(
    "--workers", default=1, type=click.IntRange(1, 256), help="Processes; more than 1 needs [store]."
)
@_wire_log
def stream(options: CatalogueOptions, host: str, port: int, workers: int, wire_log: Path | None) -> None:
    """Serve Streamable HTTP at /mcp."""
    gc.disable()  # Until start-up is over.
    if workers == 1:
        from rushlight.gateway.sources.openapi.document.worker_start import start_early

        start_early(options.documents)
        from rushlight.gateway.server import serve

        serve.stream(options.gateway(), host=host, port=port, wire_log=wire_log)
    elif current_launcher().sources:
        raise click.UsageError(
            "--workers needs a configuration that names this program, and rushlight stream."
        )
    elif wire_log:
        raise click.UsageError("--wire-log records one process; leave out --workers.")
    else:
        from rushlight.gateway.server.workers import stream_in_workers

        stream_in_workers(options.gateway, workers, host, port)
