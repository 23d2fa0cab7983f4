"""The explorer: one view of the catalogue, shown as a local page or as an MCP App."""
