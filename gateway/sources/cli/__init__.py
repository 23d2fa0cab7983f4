"""A Click, Typer or argparse program as a source.

It imports the program to read its commands, but runs them only in child processes. It imports neither
Click nor Typer itself, and no other kind of source.
"""
