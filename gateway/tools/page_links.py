"""Links to the gateway's own pages. Holding one grants nothing: the page acts only for its caller."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

from rushlight.catalogue.sealer import Sealer
from rushlight.gateway.config.auth import PROXY_ISSUER, TOKEN_ISSUER, AuthSettings
from rushlight.policies.caller import Caller, claim_at

Page = Literal["approve", "connect"]


class Person(NamedTuple):
    """What a browser's sign-in and a caller have in common if they are the same person."""

    issuer: str
    key: str


class Link(NamedTuple):
    """An opened link."""

    caller: Caller
    """Only its issuer and subject, which make its `identity`."""
    person: Person
    value: Any


def person_of(caller: Caller, auth: AuthSettings | None) -> Person | None:
    """None if this caller has no way to sign in with a browser."""
    if auth is None or auth.browser is None:
        return None
    if (caller.issuer == TOKEN_ISSUER and auth.tokens) or (caller.issuer == PROXY_ISSUER and auth.proxy):
        return Person(caller.issuer, caller.subject)
    if (table := auth.browser_issuer) is None or table.issuer != caller.issuer:
        return None
    claim = auth.browser.match_claim
    key = claim_at(caller.claims, claim) if claim else caller.subject
    # Anyone may give an issuer another's address, until it has been verified.
    is_unverified = claim == "email" and caller.claims.get("email_verified") in (False, "false")
    return Person(caller.issuer, key) if key and isinstance(key, str) and not is_unverified else None


class PageLinks(Struct, frozen=True):
    """`url` is that of the MCP endpoint, under which the pages are."""

    url: str
    sealer: Sealer
    auth: AuthSettings | None

    def can_serve(self, caller: Caller) -> bool:
        return person_of(caller, self.auth) is not None

    def to(self, page: Page, caller: Caller, value: Any, seconds: float) -> str:
        """For a caller that it `can_serve`. `value` is sealed into the link, so keep it short."""
        person = person_of(caller, self.auth)
        assert person, "only a caller who can sign in gets a link"
        key = None if person.key == caller.subject else person.key
        sealed = self.sealer.seal((caller.issuer, caller.subject, key, value), page, "", seconds)
        return f"{self.url}/{page}/{sealed}"

    def open(self, page: Page, token: str) -> Link:
        """Raises `invalid_cursor`. It does not say who is holding the link."""
        issuer, subject, key, value = self.sealer.open(token, page, "")
        return Link(Caller(issuer, subject), Person(issuer, key or subject), value)
