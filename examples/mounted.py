"""Rushlight inside a FastAPI service: `uvicorn mounted:app` serves MCP at /assistant/mcp."""

import os
import secrets
from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response

from rushlight.gateway import Context, Gateway, McpApp, Registry
from rushlight.policies import Caller

registry = Registry()


@registry.operation(read_only=True)
def who_am_i(context: Context) -> str:
    """Say whom the assistant is acting for."""
    return context.caller.subject


mcp = McpApp(Gateway({"desk": registry}), identify=lambda request: getattr(request.state, "caller", None))
app = FastAPI(lifespan=mcp.lifespan)
app.mount("/assistant", mcp)


@app.middleware("http")
async def sign_in(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    """Stands for the service's own authentication."""
    if secrets.compare_digest(request.headers.get("x-key", "").encode(), os.environ["DESK_KEY"].encode()):
        request.state.caller = Caller("desk.example", "operator", roles=frozenset({"staff"}))
    return await call_next(request)
