"""Editors' lists of MCP servers: adding an entry, and turning their entries into sources."""
