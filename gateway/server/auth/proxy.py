"""The identity that an authenticating proxy vouches for."""

from ipaddress import IPv6Address, ip_address

from starlette.types import Scope

from rushlight.gateway.config.auth import PROXY_ISSUER, ProxyTable
from rushlight.gateway.server.auth.errors import Refusal
from rushlight.policies.caller import Caller


def proxied_caller(settings: ProxyTable, scope: Scope) -> Caller | None:
    """`scope["client"]` has to be the connection's peer, never an address from `X-Forwarded-For`."""
    if not _is_listed(settings, scope) or not (subject := only_header(scope, settings.header)):
        return None
    listed = only_header(scope, settings.roles_header) if settings.roles_header else ""
    return Caller(PROXY_ISSUER, subject, frozenset(filter(None, map(str.strip, listed.split(",")))))


def only_header(scope: Scope, name: str) -> str:
    """Of two, one may be the client's own, which a proxy added to instead of replacing."""
    wanted = name.lower().encode()
    values: list[bytes] = [value for key, value in scope["headers"] if key == wanted]
    if len(values) > 1:
        raise Refusal(f"The {name} header was sent more than once.")
    try:
        return values[0].decode().strip(" \t") if values else ""
    except UnicodeError:
        raise Refusal(f"The {name} header is not UTF-8.") from None


def _is_listed(settings: ProxyTable, scope: Scope) -> bool:
    try:
        peer = ip_address((scope.get("client") or ("",))[0])
    except ValueError:
        return False
    if isinstance(peer, IPv6Address):
        peer = peer.ipv4_mapped or peer
    return any(peer in network for network in settings.addresses)
