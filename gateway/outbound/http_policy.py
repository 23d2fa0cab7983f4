"""How every HTTP client of the gateway connects, whichever library it is built on."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from rushlight.gateway.config.table import is_loopback
from rushlight.gateway.config.tls import TlsTable
from rushlight.gateway.system.secrets import remember


@dataclass(frozen=True, slots=True)
class HttpPolicy:
    """Read by `AiohttpTransport` and `httpx_client.options`.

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
    if not proxy or is_loopback(parts.hostname or ""):
        return None
    if urllib.request.proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    remember(urlsplit(proxy).password or "")
    return proxy
