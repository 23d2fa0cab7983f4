"""A handshake-era server that misbehaves as its argument says. It starts in a few milliseconds."""

import json
import os
import sys

QUIRK = sys.argv[-1]
NAMES = ["pid", "crash", "hang", "ask", "environment", "spawn", "garble"]
if os.path.exists("upgraded"):
    NAMES.append("newcomer")


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}]}


with open("starts", "a") as starts:
    print(os.getpid(), file=starts)
if QUIRK == "dead" or os.path.exists("broken"):
    sys.exit(f"no database at {os.environ.get('API_KEY')}")
while QUIRK == "babble":
    print("hello " * 10)
print("A banner, where only MCP belongs", flush=True)

asking = None
for line in sys.stdin:
    message = json.loads(line)
    method, number, params = message.get("method"), message.get("id"), message.get("params", {})
    name = params.get("name")
    if QUIRK == "mute" or number is None:
        continue
    if method is None:
        send(id=asking, result=text(message["result"]))
    elif method == "initialize":
        send(id=number, result={"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}})
    elif method == "tools/list":
        if os.path.exists("grown"):
            NAMES[-1] = "newcomer"
        at = int(params.get("cursor", 0))
        page = {
            "tools": [{"name": NAMES[at], "inputSchema": {"type": "object", "additionalProperties": True}}]
        }
        if at + 1 < len(NAMES) or QUIRK == "loop":
            page["nextCursor"] = str((at + 1) % len(NAMES))
        send(id=number, result=page)
    elif name == "crash" or (name is None and QUIRK == "strict"):
        os._exit(1)
    elif name and QUIRK == "echo":
        result = f'{{"content":[],"structuredContent":{line.strip()}}}'
        print(f'{{"jsonrpc":"2.0","id":{number},"result":{result}}}', flush=True)
        os._exit(0)
    elif name and QUIRK == "grow":
        open("grown", "w").close()
        send(method="notifications/tools/list_changed")
        send(id=number, result=text("grown"))
    elif name == "hang":
        open("hanging", "w").close()
    elif name == "ask":
        asking, form = number, {"type": "object", "properties": {}}
        send(id="q", method="elicitation/create", params={"message": "Sure?", "requestedSchema": form})
    elif name == "spawn":
        send(id=number, result=text(os.spawnlp(os.P_NOWAIT, "sh", "sh", "-c", "exec sleep 600")))
    elif name == "garble":
        send(id=number, result={"content": [{"type": "text", "text": "cut \ud83d"}, {"type": "hologram"}]})
    elif name:
        send(id=number, result=text(dict(os.environ) if name == "environment" else os.getpid()))
    else:
        send(id=number, error={"code": -32601, "message": "Method not found"})
