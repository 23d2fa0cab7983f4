"""What a benchmark is given: documents, a loopback API, and the servers to compare."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from benchmarks import documents
from benchmarks.processes import Server, running

PROGRAMS = Path(__file__).parent / "programs"


@dataclass(slots=True)
class Bench:
    scratch: Path
    quick: bool
    peer_python: Path | None
    data: Path | None = None
    """A folder of real documents and labelled queries, laid out as `labelled.py` says."""
    directory: Path | None = None
    """The APIs.guru directory."""
    peer_version: str | None = None
    """Known once a benchmark has asked for the peer."""

    def document(self, operations: int) -> Path:
        """Its source is named `api`, at every size."""
        path = self.scratch / str(operations) / "api.json"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(msgspec.json.encode(documents.generate(operations)))
        return path

    @contextmanager
    def api(self) -> Iterator[str]:
        """The URL of a loopback API."""
        with running([sys.executable, PROGRAMS / "loopback_api.py"], {}) as process:
            assert process.stdout
            yield process.stdout.readline().decode().strip()

    def rushlight(self, *arguments: str | Path) -> Server:
        program = [sys.executable, "-m", "rushlight.gateway.cli"]
        cache = os.environ.get("RUSHLIGHT_CACHE_DIR") or str(self.scratch / "cache")
        return Server(program, arguments, {"RUSHLIGHT_CACHE_DIR": cache})

    def config(self, sources: Mapping[str, Mapping[str, Any]], more: str = "") -> Path:
        """A new configuration file. Strings, numbers and lists are spelled alike in JSON and TOML."""
        lines = [
            f"sources.{name}.{key} = {json.dumps(value)}"
            for name, table in sources.items()
            for key, value in table.items()
        ]
        path = self.scratch / f"{len(list(self.scratch.glob('*.toml')))}.toml"
        path.write_text("\n".join([*lines, more]), encoding="utf-8")
        return path

    def peer(self) -> Path:
        assert self.peer_python
        if not self.peer_version:
            question = "from importlib.metadata import version; print(version('fastmcp'))"
            self.peer_version = subprocess.check_output([self.peer_python, "-c", question], text=True).strip()
        return self.peer_python

    def fastmcp(self, *arguments: str | Path) -> Server:
        program = [self.peer(), PROGRAMS / "fastmcp_peer.py"]
        return Server(program, arguments, {"FASTMCP_CHECK_FOR_UPDATES": "off"})
