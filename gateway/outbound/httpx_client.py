"""The HTTP policy for httpx2, which the MCP SDK needs."""

from typing import Any

import httpx2

from rushlight.gateway.outbound.http_policy import HttpPolicy


def options(policy: HttpPolicy) -> dict[str, Any]:
    """Keywords for `httpx2.AsyncClient`, which reads the proxy variables by itself."""
    return {
        "timeout": httpx2.Timeout(None, connect=policy.connect_seconds),
        "limits": httpx2.Limits(max_connections=None),
    }
