"""How every HTTP client of the gateway connects, whichever library it is built on."""

import socket
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec import Struct

from rushlight.gateway.config.table import is_loopback
from rushlight.gateway.config.tls import TlsTable
from rushlight.gateway.system.secrets import Secret

_proxy_secrets: dict[str, Secret] = {}  # Each keeps its proxy's password masked.


class HttpPolicy(Struct, frozen=True):
    """Read by `AiohttpTransport` and `httpx_client.new_client`.

    It sets no limit on the time for an answer or on connections: a call has its own deadline, and a
    cancellation must not queue behind the call that it cancels.
    """

    tls: TlsTable | None = None
    connect_seconds: float = 10


def proxy_for(url: str) -> str | None:
    """What `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` say. Slow: ask once for an origin."""
    import urllib.request

    parts = urlsplit(url)
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or _is_this_machine(parts.hostname or ""):
        return None
    if urllib.request.proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    _proxy_secrets.setdefault(proxy, Secret(proxy))
    return proxy


def _is_this_machine(host: str) -> bool:
    """In any spelling, such as `127.1` or `api.localhost.`: a proxy would take it for its own machine."""
    host = host.removesuffix(".").removeprefix("::ffff:")
    with suppress(OSError, ValueError):
        host = socket.inet_ntoa(socket.inet_aton(host))
    return is_loopback(host) or host.endswith(".localhost") or host in ("0.0.0.0", "::")
