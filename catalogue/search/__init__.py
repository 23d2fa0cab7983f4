"""Ranks operations for a query, and pages through them. It sees only what a `View` lets it."""
