"""A small shop with a real HTTP API, to try the gateway on."""
