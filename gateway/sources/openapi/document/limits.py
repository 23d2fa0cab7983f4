"""What can be wrong with a document, and how much of one is read."""

from dataclasses import dataclass

VALUE_BYTES = 16  # Of the size limit, for each value. Real documents spend more than this on one.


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
    values: int = 0

    @property
    def left(self) -> int:
        return self.max_bytes - self.spent

    def require(self, size: int) -> None:
        if size > self.left:
            raise LimitError(f"it is larger than limits.document_bytes ({self.max_bytes:,})")

    def spend(self, size: int) -> None:
        self.require(size)
        self.spent += size

    def count(self, values: int) -> None:
        """`[],` is three bytes of JSON and eighty of memory, so a size alone bounds too little."""
        self.values += values
        if self.values * VALUE_BYTES > self.max_bytes:
            most = self.max_bytes // VALUE_BYTES
            raise LimitError(f"it holds over {most:,} values, the most that limits.document_bytes allows")

    def too_deep(self) -> LimitError:
        return LimitError(f"it nests deeper than limits.document_depth ({self.max_depth})")
