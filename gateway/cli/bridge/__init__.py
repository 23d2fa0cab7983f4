"""`rushlight bridge`: stdio in, Streamable HTTP out. It passes messages on, and starts no gateway."""
