"""The command tree. It is the top layer: it may import any other, and no other imports it.

Each command imports what it needs when it runs, so that `--help` is instant.
"""


def main() -> None:
    """The entry point of both `rushlight` and `python -m`. It ends by raising `SystemExit`."""
    from rushlight.gateway.cli.root import rushlight

    rushlight(prog_name="rushlight")
