"""What the policy would decide, and why, without running anything."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.config.table import ConfigError, Strings, Table
from rushlight.gateway.door.arguments import operation_arguments
from rushlight.gateway.door.edition import Edition
from rushlight.policies.caller import Caller

Outcome = Literal["hidden", "visible", "denied", "confirm", "allowed", "absent", "invalid"]


@dataclass(frozen=True, slots=True)
class Explanation:
    outcome: Outcome
    reason: str
    message: str | None = None
    """What the caller, or the person who confirms, is told."""


class _Stranger(Table):
    subject: str = "test"
    issuer: str = "test"
    roles: Strings = ()
    scopes: Strings = ()
    claims: dict[str, Any] = {}


class Case(Table):
    caller: str | _Stranger
    operation: str
    arguments: dict[str, Any] | None = None
    expect: Literal["hidden", "visible", "denied", "confirm", "allowed"]


class Cases(Table):
    cases: Annotated[list[Case], Field(min_length=1)]


def caller_for(who: str | _Stranger | None, edition: Edition, local: Caller) -> Caller:
    """`who` is a token's name, `local`, or `role:A,B` for anyone with those roles. Raises `ConfigError`."""
    if isinstance(who, _Stranger):
        return Caller(who.issuer, who.subject, frozenset(who.roles), frozenset(who.scopes), who.claims)
    auth = edition.settings.auth
    if who and auth and (caller := auth.caller_named(who)):
        return caller
    if who is None or who == "local":
        return local
    if who.startswith("role:"):
        return Caller("test", who, frozenset(who.removeprefix("role:").split(",")))
    known = ", ".join([*(auth.tokens if auth else ()), "local"])
    raise ConfigError(f"there is no caller {who}; choose from {known}, or role:NAME")


async def explain(edition: Edition, caller: Caller, name: str, given: Any = None) -> Explanation:
    """With no arguments, only whether the caller sees the operation."""
    if (operation := edition.catalogue.find(name)) is None:
        return Explanation("absent", "no operation has that name")
    decision = await edition.guard.decide(caller, operation)
    if not decision.allowed or given is None:
        return Explanation(
            "visible" if decision.allowed else "hidden", decision.reason or "no policy objects"
        )
    prepared = edition.prepare(operation)
    try:
        arguments = operation_arguments(
            given, prepared.definition.input_schema, edition.limits.argument_depth
        )
        prepared.validator.check(arguments)
    except ToolError as error:
        return Explanation("invalid", error.message)
    decision = await edition.guard.decide(caller, operation, arguments)
    outcome: Outcome = "denied" if not decision.allowed else "confirm" if decision.confirm else "allowed"
    return Explanation(outcome, decision.reason or "no policy objects", decision.message)
