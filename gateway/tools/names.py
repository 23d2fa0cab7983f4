"""The names of the tools that a client is offered in compact mode."""

SEARCH, DETAILS, CALL = "search_tools", "get_tool_details", "call_tool"
CALL_READ = "call_read_tool"

RESERVED = (SEARCH, DETAILS, CALL, CALL_READ)
"""An operation may have one of these names, but is then never pinned."""
