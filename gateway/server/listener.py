"""The listening socket. It is bound first, so that a port in use is reported before any slow work."""

import ipaddress
import os
import socket

from rushlight.gateway.errors import ConfigError


def listen(host: str, port: int, *, authenticated: bool = False) -> socket.socket:
    """Prefers IPv4. Raises `ConfigError` if it cannot bind, or beyond loopback unless `authenticated`."""
    try:
        found = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        if not authenticated and not ipaddress.ip_address(address[0]).is_loopback:
            raise ConfigError(
                f"{address[0]} is not a loopback address, so it needs [auth] in the configuration"
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        reason = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise ConfigError(f"cannot listen on {host}:{port}: {reason}") from None


def url_of(listener: socket.socket) -> str:
    """The origin as it was really bound, so with the port that the system chose in place of 0."""
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
