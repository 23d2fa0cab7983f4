"""The operator's say over a source: which operations it offers, and how they are described."""

from msgspec import Struct, structs

from rushlight.catalogue.operation import Entry, Operation
from rushlight.catalogue.selector import Selector


class Override(Struct, frozen=True):
    """A `description` replaces the summary too, and `aliases` add to the entry's own."""

    description: str | None = None
    aliases: tuple[str, ...] = ()
    annotations: dict[str, bool | str] = {}

    def apply(self, entry: Entry) -> Entry:
        if self.description is not None:
            entry = structs.replace(entry, summary="", description=self.description)
        changes = self.annotations
        if changes.get("read_only") is False and entry.annotations.read_only:
            # What was assumed of a read no longer holds.
            changes = {"destructive": True, "idempotent": False} | changes
        annotations = structs.replace(entry.annotations, **changes)
        return structs.replace(entry, aliases=entry.aliases + self.aliases, annotations=annotations)


class Curation(Struct, frozen=True):
    """Can be encoded with msgspec, so it crosses to a worker process and is part of a cache key."""

    include: tuple[Selector, ...] | None = None
    exclude: tuple[Selector, ...] = ()
    overrides: dict[str, Override] = {}
    """By an operation's full name."""
    about: str = ""
    """The operator's description of the source."""

    def admits(self, operation: Operation) -> bool:
        included = self.include is None or any(selector.matches(operation) for selector in self.include)
        return included and not any(selector.matches(operation) for selector in self.exclude)
