"""Whom a rule or a limit is about."""

from msgspec import Struct

from rushlight.catalogue.selector import matches_any
from rushlight.policies.caller import Caller


class Audience(Struct, frozen=True):
    """Includes a caller who fits every field given, and within a field any entry."""

    roles: tuple[str, ...] | None = None
    scopes: tuple[str, ...] | None = None
    subjects: tuple[str, ...] | None = None
    issuers: tuple[str, ...] | None = None

    def includes(self, caller: Caller) -> bool:
        return (
            (self.roles is None or not caller.roles.isdisjoint(self.roles))
            and (self.scopes is None or not caller.scopes.isdisjoint(self.scopes))
            and (self.subjects is None or matches_any(self.subjects, caller.subject))
            and (self.issuers is None or caller.issuer in self.issuers)
        )
