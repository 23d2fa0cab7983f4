"""Who is asking."""

import getpass
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any


class AccessToken:
    """What a caller signed in with. Only a token exchange has reason to reveal it.

    `withheld_from` has the origins of other issuers, any of which could act as the caller if it got this.
    """

    __slots__ = ("_value", "withheld_from")

    def __init__(self, value: str, withheld_from: frozenset[str] = frozenset()) -> None:
        self._value, self.withheld_from = value, withheld_from

    def reveal(self) -> str:
        return self._value

    def __repr__(self) -> str:
        return "[secret]"


@dataclass(frozen=True)
class Caller:
    """A verified identity. `claims` and `token` take no part in equality, and are never in its `repr`."""

    issuer: str
    subject: str
    roles: frozenset[str] = frozenset()
    scopes: frozenset[str] = frozenset()
    claims: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    token: AccessToken | None = field(default=None, compare=False, repr=False)

    @cached_property
    def identity(self) -> str:
        """What cursors, kept results and approvals are bound to. No two callers share one."""
        return f"{len(self.issuer)}:{self.issuer}:{self.subject}"


def claim_at(claims: Mapping[str, Any], path: str) -> Any:
    """Dots lead into objects, unless they are part of a name, as in `https://example.com/roles`."""
    if path in claims:
        return claims[path]
    for name, inner in claims.items():
        if isinstance(inner, Mapping) and path.startswith(f"{name}."):
            return claim_at(inner, path[len(name) + 1 :])
    return None


def local_user() -> Caller:
    """Whoever runs this process: the caller over stdio and in a terminal."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        name = "user"
    return Caller("local", name)
