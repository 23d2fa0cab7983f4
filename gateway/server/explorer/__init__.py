"""The explorer, as a local page and as an MCP App. Its calls go through `tools` like any others."""
