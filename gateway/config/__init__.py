"""`rushlight.toml`: its tables, and reading it."""
