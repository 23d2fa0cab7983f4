"""MCP in: the protocol, stdio and HTTP."""
