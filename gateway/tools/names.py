"""The names of the tools that a client is offered in compact mode."""

SEARCH, DETAILS, CALL = "search_tools", "get_tool_details", "call_tool"
CALL_READ = "call_read_tool"
