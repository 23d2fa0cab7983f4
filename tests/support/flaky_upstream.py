"""An MCP server whose one tool fails as its caller asks. As a program: stdio, with the ledger's path."""

import json
import os
import sys
import threading

TOOL = {"name": "note", "inputSchema": {"type": "object", "properties": {"mark": {}, "fault": {}}}}


def reply_to(message):
    match message["method"]:
        case "initialize":
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
            result["serverInfo"] = {"name": "notes", "version": "1"}
        case "tools/list":
            result = {"tools": [TOOL]}
        case "tools/call":
            text = json.dumps({"mark": message["params"]["arguments"]["mark"]})
            result = {"content": [{"type": "text", "text": text}]}
        case _:
            return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "Unknown"}}
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


def main(ledger):
    for message in map(json.loads, sys.stdin):
        if "id" not in message:
            continue
        arguments = message.get("params", {}).get("arguments", {})
        if arguments:
            os.write(ledger, arguments["mark"].encode() + b"\n")
        line = json.dumps(reply_to(message)).encode() + b"\n"
        match arguments.get("fault"):
            case "die":
                os.write(1, line[:20])
                os._exit(1)
            case "hang":
                pass
            case "trickle":  # Later replies overtake this one.
                threading.Timer(0.2, os.write, (1, line)).start()
            case _:
                os.write(1, line)


if __name__ == "__main__":
    main(os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND | os.O_CREAT))
