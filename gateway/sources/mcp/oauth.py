"""OAuth towards an MCP server: its settings, and the way in. Importing this loads no SDK."""

from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from rushlight.gateway.config.table import Strings, Table, WebUrl
from rushlight.gateway.secrets import Secret

if TYPE_CHECKING:
    import httpx2


class OAuthTable(Table):
    issuer: WebUrl | None = None
    client_id: str | None = None
    client_secret: Secret | None = None
    scopes: Strings | None = None
    redirect_uri: WebUrl | None = None

    @model_validator(mode="after")
    def _names_whose_client_it_is(self) -> Self:
        if self.client_secret is not None and not (self.client_id and self.client_secret.reveal()):
            raise ValueError("client_secret needs a value, and client_id")
        if self.client_id and not self.issuer:
            # Otherwise the MCP server would choose who receives the credentials.
            raise ValueError("client_id needs issuer, the authorization server that it is registered with")
        return self


class LoginRequired(Exception):
    """The server refused a request, unrun, until somebody signs in."""

    def __init__(self, source: str) -> None:
        super().__init__(f"Sign-in is needed, or has expired: run `rushlight login {source}`.")


def http_auth(source: str, url: str, table: OAuthTable | None) -> "httpx2.Auth":
    """Client credentials if `table` has a secret, or else the stored login. Never opens a browser.

    A request raises `LoginRequired`, or the SDK's `OAuthError`. Without a table, one that has its own
    `Authorization` header is left alone.
    """
    from rushlight.gateway.sources.mcp.oauth_requests import UpstreamAuth

    return UpstreamAuth(source, url, table)
