"""Which `Host` and `Origin` headers a request may have."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.responses import PlainTextResponse, Response

from rushlight.gateway.config.settings import HttpSettings

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


class Origins:
    """With no `own_url` the gateway is part of another service, whose hosts are its own affair."""

    def __init__(self, settings: HttpSettings, own_url: str | None) -> None:
        self._mounted = own_url is None
        self._hosts = {host.lower().removesuffix(":*") for host in settings.allowed_hosts}
        self._origins = {origin.lower().rstrip("/") for origin in settings.allowed_origins}
        if own_url:
            own = urlsplit(own_url)
            self._hosts |= {*_LOOPBACK, own.netloc}
            self._origins |= {f"http://{host}:{own.port}" for host in _LOOPBACK}
        if settings.public_url:
            public = urlsplit(settings.public_url.lower())
            self._hosts |= {_without_port(public.netloc)} if self._hosts else set()
            self._origins.add(f"{public.scheme}://{public.netloc}")

    def refusal(self, headers: Mapping[str, str]) -> Response | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # Any port: tunnels and containers change it, and DNS rebinding shows in the name.
        if self._hosts and host not in self._hosts and _without_port(host) not in self._hosts:
            return PlainTextResponse("This Host is not in http.allowed_hosts.\n", 421)
        if (
            origin is None
            or origin.lower() in self._origins
            or (self._mounted and origin.partition("://")[2] == host)
        ):
            return None
        return PlainTextResponse("This Origin is not in http.allowed_origins.\n", 403)


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return name if port.isdecimal() else host
