"""The `[store]` table."""

from typing import Annotated

from pydantic import AfterValidator, Field, PositiveFloat

from rushlight.gateway.config.table import Table, names_server
from rushlight.gateway.system.secrets import Secret

_SCHEMES = ("valkey", "valkeys", "redis", "rediss")


def _store_url(url: Secret) -> Secret:
    if not names_server(url.reveal(), _SCHEMES):
        raise ValueError("should be a valkey://, valkeys://, redis:// or rediss:// URL")
    return url


class StoreSettings(Table):
    """`[store]`. Replicas that share state need the same `url`, `prefix` and `cursors.keys`."""

    url: Annotated[Secret, AfterValidator(_store_url)] | None = None
    """Without one, the store is this process's memory."""
    prefix: str = Field(default="rushlight", pattern=r"^[\w.:-]{1,64}$")
    timeout_seconds: PositiveFloat = 2
