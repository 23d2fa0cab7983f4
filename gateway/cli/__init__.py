"""The command tree. Each command imports what it needs when it runs, so that `--help` is instant."""


def main() -> None:
    from rushlight.gateway.cli.root import rushlight

    rushlight(prog_name="rushlight")
