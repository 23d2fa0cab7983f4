"""MCP in: both protocol eras, over stdio and HTTP.

It holds a `Gateway`, and runs operations only through `tools`. It knows no command.
"""
