"""The three tools, over one snapshot.

It imports no MCP, HTTP, gRPC or CLI library, and knows sources only through `sources.base` and
`sources.retry`.
"""
