"""A Click, Typer or argparse program as a source."""
