"""How a connection leaves the gateway: TLS and proxies. Tied to no HTTP library, and not to OpenAPI."""

import ipaddress
from functools import lru_cache
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from pydantic import model_validator

from rushlight.gateway.config.table import LocalPath, Table
from rushlight.gateway.secrets import Secret, remember

if TYPE_CHECKING:
    import ssl


class TlsTable(Table):
    ca: LocalPath | None = None
    """PEM certificates to trust beside the system's."""
    certificate: LocalPath | None = None
    key: LocalPath | None = None
    """Not needed where the certificate's file holds it."""
    key_password: Secret | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.key or self.key_password) and not self.certificate:
            raise ValueError("a key needs its certificate")
        for path in (self.ca, self.certificate, self.key):
            if path and not path.is_file():
                raise ValueError(f"there is no file {path}")
        return self

    def context(self) -> "ssl.SSLContext":
        """The same object until one of the files changes. Raises `OSError`."""
        files = [path.stat() for path in (self.ca, self.certificate, self.key) if path]
        return _context(self, tuple((file.st_mtime_ns, file.st_size, file.st_ino) for file in files))


@lru_cache(maxsize=512)
def _context(tls: TlsTable, version: object) -> "ssl.SSLContext":
    import ssl

    context = ssl.create_default_context()
    if tls.ca:
        context.load_verify_locations(cadata=_certificates(tls.ca.read_text("utf-8-sig", "replace")))
    if tls.certificate:
        # Given no password at all, OpenSSL would ask for one on the terminal.
        password = tls.key_password.reveal() if tls.key_password else ""
        context.load_cert_chain(tls.certificate, tls.key, password)
    return context


def _certificates(bundle: str) -> str:
    """OpenSSL takes only ASCII here, and bundles name their issuers in comments of any script."""
    return "\n".join(filter(str.isascii, bundle.splitlines())) + "\n"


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


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
