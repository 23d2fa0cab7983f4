"""Editors' files of MCP servers: reading, editing and importing them. It starts no gateway."""
