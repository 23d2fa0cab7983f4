"""Loads and reloads the configuration and the sources, and builds snapshots.

It uses `tools` and all below, and knows no transport or command.
"""
