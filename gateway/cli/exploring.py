"""`explore`."""

from typing import TYPE_CHECKING

import click

from rushlight.gateway.cli.options import Choice, catalogue_options

if TYPE_CHECKING:
    import socket

    from rushlight.gateway.gateway import Gateway


@click.command()
@catalogue_options()
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="On loopback.  [default: a free one]")
@click.option("--no-open", is_flag=True, help="Only print the link.")
def explore(choice: Choice, port: int, no_open: bool) -> None:
    """Browse the catalogue, and try calls, in a browser."""
    from contextlib import suppress

    from rushlight.gateway.server.listening import listen
    from rushlight.gateway.server.starting import run

    gateway = choice.quiet_gateway()
    with listen("127.0.0.1", port) as listener, suppress(KeyboardInterrupt):
        run(_serve(gateway, listener, not no_open))


async def _serve(gateway: "Gateway", listener: "socket.socket", open_browser: bool) -> None:
    import tempfile
    import threading
    import webbrowser
    from pathlib import Path

    from rushlight.gateway.server.explorer_page import ExplorerPage
    from rushlight.gateway.server.listening import url_of
    from rushlight.gateway.server.plain_server import PlainServer

    page = ExplorerPage(gateway, url_of(listener))
    link = f"{url_of(listener)}/#{page.token}"
    async with gateway:
        gateway.watch()
        with tempfile.TemporaryDirectory(prefix="rushlight-") as private:
            click.echo(link)
            click.echo("The explorer is at that link until you press Ctrl-C.", err=True)
            if open_browser:
                # Other users can read a browser's command line, so the token goes by way of a private file.
                door = Path(private, "explorer.html")
                door.write_text(f'<meta http-equiv="refresh" content="0;url={link}">', "ascii")
                threading.Thread(target=webbrowser.open, args=(door.as_uri(),), daemon=True).start()
            await PlainServer(page).serve([listener])
