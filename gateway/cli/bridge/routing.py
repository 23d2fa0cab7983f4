"""The headers with which a 2026-07-28 request repeats parts of its body.

The SDK takes most of a second to import, so it is asked only about the rare cases.
"""

import re
from typing import Any

import msgspec

from rushlight.gateway.sources.mcp.http_replies import VERSION_HEADER

Message = dict[str, Any]

_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_PLAIN = re.compile(r"[\w./:-]+", re.ASCII)


def at(value: Any, *path: str) -> Any:
    """What lies at `path`, or None: neither peer's messages are validated here."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def stated_version(message: Message) -> str | None:
    """None in the handshake era."""
    version = at(message, "params", "_meta", "io.modelcontextprotocol/protocolVersion")
    return version if isinstance(version, str) else None


class Routing:
    """Remembers from `tools/list` which arguments each tool wants repeated as headers."""

    def __init__(self) -> None:
        self._mirrored: dict[str, dict[tuple[str, ...], str]] = {}

    def learn(self, listing: Message) -> None:
        """Note the arguments that listed tools want as headers, which a stdio client does not send."""
        tools = at(listing, "result", "tools")
        for tool in tools if isinstance(tools, list) else ():
            name, schema = str(at(tool, "name")), at(tool, "inputSchema")
            self._mirrored.pop(name, None)
            if b'"x-mcp-header"' in msgspec.json.encode(schema):
                from mcp.shared.inbound import find_invalid_x_mcp_header, x_mcp_header_map

                if find_invalid_x_mcp_header(schema) is None:
                    self._mirrored[name] = x_mcp_header_map(schema)

    def headers(self, message: Message, version: str) -> dict[str, str]:
        method = message["method"]
        headers = {VERSION_HEADER: _encoded(version), "mcp-method": _encoded(method)}
        if method in _NAMED_BY and isinstance(name := at(message, "params", _NAMED_BY[method]), str):
            headers["mcp-name"] = _encoded(name)
            if method == "tools/call" and name in self._mirrored:
                from mcp.shared.inbound import mcp_param_headers

                headers |= mcp_param_headers(self._mirrored[name], at(message, "params", "arguments"))
        return headers


def _encoded(value: str) -> str:
    if _PLAIN.fullmatch(value):
        return value
    from mcp.shared.inbound import encode_header_value

    return encode_header_value(value)
