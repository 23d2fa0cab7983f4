"""In whose name a connection speaks."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import Struct

from rushlight.gateway.sources.credentials.base import Credential


@dataclass(eq=False, slots=True)
class Account:
    """One caller's account at the upstream. A connection that is opened for it serves no other."""

    key: str
    credential: Credential
    """The latest, which each request carries."""


class Acting(Struct, frozen=True):
    """By default, in the gateway's own name, with all the credentials that the operator gave it."""

    headers: Mapping[str, str] = {}
    """They name the caller."""
    without_login: bool = False
    account: Account | None = None
    """With one, none of the operator's headers or tokens is sent."""
