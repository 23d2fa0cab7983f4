"""The tables of `rushlight.toml`, and reading them.

It loads no source. The kinds of source, whose tables live with them, are handed to it.
"""
