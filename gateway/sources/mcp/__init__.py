"""Other MCP servers as sources.

It starts child processes or connects over HTTP, and caches lists of tools. Only `http_transport` and
`oauth` import the MCP SDK, which is slow to load. It imports no other kind of source.
"""
