"""Streamable HTTP, signed file URLs and probes, as an ASGI app. Identity comes from `server.auth`."""
