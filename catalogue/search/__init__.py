"""Ranks operations for a query, and pages through them.

It shows only what a `View` lets it. It imports `index`, and nothing of `schemas`.
"""
