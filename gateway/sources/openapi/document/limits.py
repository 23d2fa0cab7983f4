"""What can be wrong with a document, and how much of one is read."""

from dataclasses import dataclass


class DocumentError(Exception):
    """Something cannot be read. Raised while reading an operation, it costs only that operation."""


class LimitError(Exception):
    """A limit was passed, which refuses the whole document."""


@dataclass(slots=True)
class Budget:
    """The limits on one document, shared by all of its files."""

    max_bytes: int
    max_depth: int
    spent: int = 0

    @property
    def left(self) -> int:
        return self.max_bytes - self.spent

    def require(self, size: int) -> None:
        if size > self.left:
            raise LimitError(f"it is larger than limits.document_bytes ({self.max_bytes:,})")

    def spend(self, size: int) -> None:
        self.require(size)
        self.spent += size

    def too_deep(self) -> LimitError:
        return LimitError(f"it nests deeper than limits.document_depth ({self.max_depth})")
