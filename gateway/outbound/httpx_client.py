"""The HTTP policy for httpx2, which the MCP SDK's OAuth client needs."""

import httpx2

from rushlight.gateway.outbound.http_policy import HttpPolicy, proxy_for


def new_client(policy: HttpPolicy, auth: httpx2.Auth | None = None) -> httpx2.AsyncClient:
    """A client that goes through the proxy that `proxy_for` names for each origin, and through no other."""
    timeout = httpx2.Timeout(None, connect=policy.connect_seconds)
    return httpx2.AsyncClient(auth=auth, timeout=timeout, transport=_ByOrigin())


class _ByOrigin(httpx2.AsyncBaseTransport):
    """Left to read the variables, httpx2 proxies loopback, and fails on one that no request would use."""

    def __init__(self) -> None:
        self._routes: dict[tuple[str, bytes], httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        origin = request.url.scheme, request.url.netloc
        if origin not in self._routes:
            self._routes[origin] = _route(str(request.url))
        return await self._routes[origin].handle_async_request(request)

    async def aclose(self) -> None:
        for route in self._routes.values():
            await route.aclose()


def _route(url: str) -> httpx2.AsyncHTTPTransport:
    try:
        return httpx2.AsyncHTTPTransport(proxy=proxy_for(url), limits=httpx2.Limits(max_connections=None))
    except (ValueError, ImportError, httpx2.InvalidURL):  # Their messages may quote the proxy's password.
        raise httpx2.ProxyError("the proxy variables name a proxy that is not http:// or https://") from None
