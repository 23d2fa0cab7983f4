"""The commands, each file named after its first.

A command imports what it needs when it runs, so that `--help` loads nothing but Click.
"""
