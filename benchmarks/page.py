"""Writes results into the performance page, between `<!-- NAME -->` and `<!-- /NAME -->`."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.report import Target, line, table, verdict

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"


def write_section(name: str, text: str, page: Path = PAGE) -> None:
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(opening)
    _, closed, after = rest.partition(closing)
    if not closed:
        raise ValueError(f"{page} has no section for {name}: add the lines {opening} and {closing}.")
    page.write_text(f"{before}{opening}\n\n{text}\n\n{closing}{after}", encoding="utf-8")


def targets_table(measured: Mapping[str, Sequence[Target] | None], page: Path = PAGE) -> str:
    """Rows by part. A part that was not run, given as None, keeps the rows that it has on the page."""
    lines = [table(["Path", "Part", "Target", "Measured", "Result"], [], labels=2)]
    written = page.read_text(encoding="utf-8").partition("<!-- /targets -->")[0].splitlines()
    for part, targets in measured.items():
        if targets is None:
            lines += [row for row in written if f" | `{part}` | " in row]
        else:
            lines += [line([t.subject, f"`{part}`", t.goal, t.measured, verdict(t.met)]) for t in targets]
    return "\n".join(lines)


def provenance(part: str, peer_version: str | None) -> str:
    """Each section has its own, since parts can be run apart and on different machines."""
    software = [platform.system(), f"Python {platform.python_version()}"]
    if peer_version:
        software.append(f"FastMCP {peer_version}")
    return (
        f"`python -m benchmarks {part}` on {os.cpu_count()} cores of {_processor()}; {', '.join(software)}."
    )


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.+)$", info.read_text(), re.MULTILINE) if info.exists() else None
    return model[1] if model else platform.machine()
