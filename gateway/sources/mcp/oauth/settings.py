"""The `oauth` table of an MCP source. Importing this loads no SDK."""

from typing import Self

from pydantic import model_validator

from rushlight.gateway.config.table import Strings, Table, WebUrl
from rushlight.gateway.system.secrets import Secret


class McpOAuthTable(Table):
    """With `client_secret` the gateway signs in as itself. Without, it uses a person's stored login."""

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
