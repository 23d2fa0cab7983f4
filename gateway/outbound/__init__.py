"""HTTP that leaves the gateway: to an API, an MCP server or an issuer. It knows no kind of source."""
