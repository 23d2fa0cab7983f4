"""What a benchmark hands back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Chart:
    """Lines over the number of operations, both axes logarithmic."""

    title: str
    unit: str
    sizes: Sequence[int]
    lines: Mapping[str, Sequence[float]]


@dataclass(frozen=True, slots=True)
class Report:
    text: str
    """Markdown."""
    chart: Chart | None = None


def table(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """The first `labels` columns are words; the rest are figures, set to the right."""
    rule = ["---"] * labels + ["---:"] * (len(header) - labels)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
