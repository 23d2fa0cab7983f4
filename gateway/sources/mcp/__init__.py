"""Other MCP servers as sources."""
