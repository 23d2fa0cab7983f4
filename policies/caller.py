"""Who is asking."""

import getpass
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Caller:
    issuer: str
    subject: str
    roles: frozenset[str] = frozenset()
    scopes: frozenset[str] = frozenset()
    claims: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def identity(self) -> str:
        """What cursors, kept results and approvals are bound to. No two callers share one."""
        return f"{len(self.issuer)}:{self.issuer}:{self.subject}"


def local_user(roles: Iterable[str] = ()) -> Caller:
    """Whoever runs this process: the caller over stdio and in a terminal."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        name = "user"
    return Caller("local", name, frozenset(roles))
