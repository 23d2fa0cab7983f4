"""Streams of events that may never end: when to stop listening, and which events are whole."""

import asyncio
import re
from collections.abc import Mapping

from msgspec import Struct

QUIET_SECONDS = 5  # Ample for a server to send what it already has.
_SHARE_OF_DEADLINE = 0.9  # The rest is for delivering the events.

_LINES = re.compile(r"[^;]*(ndjson|jsonl|json-seq|stream\+json)|.*;\s*stream=", re.I)
_JSON_LINE = re.compile(rb"\{[^\n]*\}\r?\n")
_KEEP_ALIVE = re.compile(rb"(?:(?::[^\r\n]*+)?+[\r\n])*+")
_EVENT_ENDS = (b"\n\n", b"\r\n\r\n", b"\r\r")
_LINE_ENDS = (b"\n",)


class Listening(Struct, frozen=True):
    """How long a request waits for more events."""

    deadline: float
    """The call's, on the event loop's clock."""
    through_silence: bool
    """For a write, since hanging up may abort its work."""


class EventStream:
    """One reply that is being listened to."""

    def __init__(self, listening: Listening, ends: tuple[bytes, ...]) -> None:
        self._ends, self._through_silence = ends, listening.through_silence
        self._now = asyncio.get_running_loop().time
        self._heard_at = now = self._now()
        self._latest = now + (listening.deadline - now) * _SHARE_OF_DEADLINE

    @classmethod
    def of(
        cls, listening: Listening | None, headers: Mapping[str, str], start: bytes = b""
    ) -> "EventStream | None":
        """None for any other reply. `start` is the first piece of the body, once there is one."""
        if listening is None or "content-length" in headers:
            return None
        content_type = headers.get("content-type", "").lower()
        if content_type.startswith("text/event-stream"):
            return cls(listening, _EVENT_ENDS)
        # Kubernetes and grpc-gateway send a line for each event, and call it plain JSON.
        if _LINES.match(content_type) or ("json" in content_type and _JSON_LINE.match(start)):
            return cls(listening, _LINE_ENDS)
        return None

    @property
    def stop_at(self) -> float:
        return self._latest if self._through_silence else min(self._latest, self._heard_at + QUIET_SECONDS)

    def heard(self, piece: bytes) -> None:
        if not _KEEP_ALIVE.fullmatch(piece):
            self._heard_at = self._now()

    def whole_events(self, body: bytes) -> bytes:
        """Half an event would read as a different one, and might hold half a secret."""
        return body[: max((at + len(end) for end in self._ends if (at := body.rfind(end)) >= 0), default=0)]
