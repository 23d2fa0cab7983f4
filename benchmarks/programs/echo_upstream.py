"""An MCP server on stdio that costs next to nothing, so that what is timed is whatever stands before it."""

import json
import sys
from typing import Any

_SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
_RESULTS: dict[str, Any] = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "echo", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "echo", "inputSchema": _SCHEMA}]},
    "ping": {},
}


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        reply: dict[str, Any] = {"error": {"code": -32601, "message": "Method not found"}}
        if request["method"] == "tools/call":
            reply = {
                "result": {"content": [{"type": "text", "text": request["params"]["arguments"]["text"]}]}
            }
        elif request["method"] in _RESULTS:
            reply = {"result": _RESULTS[request["method"]]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
