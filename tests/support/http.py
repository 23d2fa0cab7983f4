"""Single modern-era requests over HTTP, where a test needs to see or set what the SDK's client hides."""

import ssl

import httpx2

MODERN = "2026-07-28"
_TLS = ssl.create_default_context()  # Making one takes longer than any request here.


def request(method, params=None, *, headers=None, token=None, meta=None, capabilities=None):
    """Keyword arguments for httpx2."""
    params = dict(params or {})
    params["_meta"] = {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": capabilities or {},
        **(meta or {}),
    }
    routing = {
        "Mcp-Protocol-Version": MODERN,
        "Mcp-Method": method,
        "Accept": "application/json, text/event-stream",
    }
    if name := params.get("name") or params.get("uri"):
        routing["Mcp-Name"] = name
    if token:
        routing["Authorization"] = f"Bearer {token}"
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return {"json": message, "headers": routing | (headers or {}), "timeout": 60}


def post(url, method, params=None, **options):
    return httpx2.post(url, verify=_TLS, **request(method, params, **options))
