"""What an operation is: plain data, small enough to hold 125,000 of them in memory."""

from typing import Any

from msgspec import Struct

JsonObject = dict[str, Any]


class Annotations(Struct, frozen=True, array_like=True, gc=False):
    """What calling an operation may do. The defaults are the cautious ones."""

    read_only: bool = False
    destructive: bool = True
    idempotent: bool = False
    open_world: bool = True
    title: str | None = None

    def hints(self) -> JsonObject:
        """MCP's spelling, without the hints that a client would assume or ignore."""
        hints: JsonObject = {"title": self.title} if self.title else {}
        if self.read_only:
            hints["readOnlyHint"] = True
        else:
            hints["destructiveHint"] = self.destructive
            if self.idempotent:
                hints["idempotentHint"] = True
        if not self.open_world:
            hints["openWorldHint"] = False
        return hints


READ_ONLY = Annotations(read_only=True, destructive=False, idempotent=True)


class Entry(Struct, kw_only=True):
    """What a source says about one operation, before it is named and indexed. Text holds no markup."""

    own_name: str
    origin: str
    """Unique within the source: `POST /orders`, or the tool's, command's or function's own name."""
    summary: str = ""
    description: str = ""
    annotations: Annotations = Annotations()
    tags: tuple[str, ...] = ()
    method: str = ""
    path: str = ""
    deprecated: bool = False
    parameter_words: tuple[str, ...] = ()
    """Parameter names and enum values."""
    parameter_notes: tuple[str, ...] = ()
    """Parameter descriptions."""
    aliases: tuple[str, ...] = ()


class Operation(Struct, frozen=True, array_like=True, gc=False):
    """A named operation, as search and policy see it. Its schema and handler stay with its source."""

    name: str
    source: str
    origin: str
    summary: str = ""
    annotations: Annotations = Annotations()
    tags: tuple[str, ...] = ()
    method: str = ""
    path: str = ""
    deprecated: bool = False
    position: int = 0
    """Where its entry stood in the list that the source gave."""

    @property
    def read_only(self) -> bool:
        return self.annotations.read_only
