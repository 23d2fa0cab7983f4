"""What is worked out about operations ahead of any query. It does no I/O, and imports nothing of `search`."""
