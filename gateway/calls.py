"""What passes between the call path and an operation: a call in, a result or a question out."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from msgspec import Struct

from rushlight.catalogue.operation import JsonObject
from rushlight.policies.caller import Caller

FILE_HINT = 'A file: pass its text or a data: URL. For one on disk, first call the built-in "upload".'
"""Describes, in a schema, a string argument that goes through `Call.read_file`."""

OCTETS = "application/octet-stream"

STILL_OPEN = "still_open"
"""The key in `Result.note` which says that the result is only the start of a stream."""


@dataclass(frozen=True, slots=True)
class Blob:
    """Bytes. In a result, they become an image block or a link."""

    data: bytes
    media_type: str = OCTETS
    name: str | None = None


class Progress(Protocol):
    """Reports how far a call has come. It reaches only a client that asked for progress."""

    async def __call__(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None: ...


async def ignore_progress(progress: float, total: float | None = None, message: str | None = None) -> None:
    """The default `Progress`, so that a handler never has to check whether anyone is listening."""


class Call(Struct):
    """What a handler is given, once the policy has allowed the call and any approval is in."""

    arguments: JsonObject
    """Already valid against the operation's schema."""
    caller: Caller
    deadline: float
    """On the event loop's clock. The handler is cancelled then, as it is when the client gives up."""
    read_file: Callable[[str], Awaitable[Blob]]
    """The bytes that a file argument stands for. Raises `ToolError`."""
    progress: Progress = ignore_progress
    trace: Mapping[str, str] = {}
    """W3C trace context, as headers to pass upstream."""
    answers: Mapping[str, JsonObject] = {}
    """The person's answers to this operation's last `Question`, by key: `action` and `content`."""
    state: str | None = None
    """That question's `state`."""
    can_ask: bool = True
    """Whether a `Question` would reach the person."""
    carried: Mapping[str, str] = {}
    """Query parameters of a list's next page that the operation's document lacks."""


@dataclass(slots=True)
class Result:
    """An operation's answer. `is_error` marks a failure in its own words; the gateway's are `ToolError`."""

    content: list[JsonObject | Blob]
    """MCP content blocks, of any size: `deliver` fits them into a reply."""
    is_error: bool = False
    structured: Any = None
    note: JsonObject = field(default_factory=dict)
    """What goes in the closing `{"gateway":…}` block, such as `status` and `headers`."""
    meta: JsonObject | None = None
    """For the client and not the model. Only the gateway's own results keep it."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """All of an HTTP reply's, by their names in lower case, for paging. Not masked, and never shown."""
    is_text: bool = False
    """Its source says that it is no JSON, so `1.10` is no number."""

    @classmethod
    def of_text(cls, text: str) -> "Result":
        return cls([text_block(text)])


@dataclass(frozen=True, slots=True)
class Question:
    """Asks the person. The call is then made again, with `answers` and this `state`."""

    asks: Mapping[str, JsonObject]
    """By key, the parameters of an elicitation: `message` and `requestedSchema`."""
    state: str | None = None


Handler = Callable[[Call], Awaitable[Result | Question]]


def text_block(text: str) -> JsonObject:
    """One item of `Result.content`, in MCP's shape."""
    return {"type": "text", "text": text}
