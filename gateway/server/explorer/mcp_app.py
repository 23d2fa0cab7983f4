"""Offers the explorer as an MCP App."""

from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext, apply_extensions
from mcp.server.apps import APP_MIME_TYPE, Apps, client_supports_apps

from rushlight.gateway.server.explorer.document import document
from rushlight.gateway.tools.explore import APP_URI


def offer_app(server: Server[Any]) -> None:
    """Takes over `resources/list` and `resources/read`, to serve the explorer as the only resource."""

    async def list_resources(ctx: object, params: object) -> types.ListResourcesResult:
        resource = types.Resource(uri=APP_URI, name="explorer", mime_type=APP_MIME_TYPE)
        return types.ListResourcesResult(resources=[resource])

    async def read(ctx: object, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if params.uri != APP_URI:
            raise MCPError(types.INVALID_PARAMS, "Resource not found")
        text = types.TextResourceContents(uri=APP_URI, mime_type=APP_MIME_TYPE, text=document("app").html)
        return types.ReadResourceResult(contents=[text])

    apply_extensions(server, [Apps()])
    server.add_request_handler("resources/list", types.PaginatedRequestParams, list_resources)
    server.add_request_handler("resources/read", types.ReadResourceRequestParams, read)


def may_show_app(ctx: ServerRequestContext[Any]) -> bool:
    """A handshake-era client of a stateless server has told us nothing."""
    return ctx.session.client_capabilities is None or client_supports_apps(ctx)
