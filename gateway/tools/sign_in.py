"""Sends a caller to the page where they connect their own account of a source."""

import asyncio
from contextlib import suppress

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.gateway.sources.credentials.base import SignInRequired
from rushlight.gateway.tools.request import RequestContext
from rushlight.gateway.tools.snapshot import Snapshot

SIGN_IN = "sign_in"
"""The key of the question."""

_LOOKS = 45  # Many clients give a request up after 60 s.
_LOOK_SECONDS = 1.0


def sign_in_asks(snapshot: Snapshot, context: RequestContext, source: str) -> dict[str, JsonObject] | None:
    """A URL elicitation, or None if this caller cannot be given one."""
    if not (context.opens_links and (url := _link(snapshot, context, source))):
        return None
    return {SIGN_IN: {"mode": "url", "message": f"Connect your {source} account to go on.", "url": url}}


def with_link(snapshot: Snapshot, context: RequestContext, error: SignInRequired) -> ToolError:
    """The error as its caller reads it."""
    if url := _link(snapshot, context, error.source):
        advice = "The call was not made. Show the user url, and go on once they have connected there."
        return ToolError(error.code, f"{error.message} {advice}", url=url, **error.extra)
    advice = "It takes a browser sign-in, which this gateway does not offer you here. Ask its operator."
    return ToolError(error.code, f"{error.message} {advice}", **error.extra)


async def check_connected(
    snapshot: Snapshot, context: RequestContext, source: str, is_waiting: bool = False
) -> None:
    """Raises `SignInRequired` if a call would. It comes before an approval, which would be wasted."""
    if context.check_connected:
        await context.check_connected(context.caller, snapshot, source, is_waiting)


async def wait_until_connected(snapshot: Snapshot, context: RequestContext, source: str) -> None:
    """A client answers once the person agrees to open the link, which is before they have signed in."""
    for _ in range(_LOOKS):
        with suppress(SignInRequired):
            await check_connected(snapshot, context, source, is_waiting=True)
            return
        await asyncio.sleep(_LOOK_SECONDS)


def _link(snapshot: Snapshot, context: RequestContext, source: str) -> str | None:
    links = context.own_links()
    return links.to("connect", context.caller, source, snapshot.limits.approval_seconds) if links else None
