"""`--wire-log`: every JSON-RPC message, one line each, in a file that only the user can read."""

import logging
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec

from rushlight.gateway.errors import ConfigError
from rushlight.gateway.system.masking import mask

logger = logging.getLogger("rushlight")


class WireLog:
    """Appends, with known secrets masked. Raises `ConfigError` if the file cannot be opened."""

    def __init__(self, path: Path) -> None:
        self._failing = self._mid_line = False
        try:
            self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            if path.is_file():
                path.chmod(0o600)  # It may have been there already.
        except OSError as error:
            raise ConfigError(f"cannot write the wire log {path}: {error.strerror}") from None

    def record(self, direction: Literal["in", "out"], message: bytes) -> None:
        content: object
        try:
            content = msgspec.Raw(msgspec.json.format(message.decode(errors="replace"), indent=-1))
        except (msgspec.DecodeError, RecursionError):
            content = message.decode(errors="replace")
        line = msgspec.json.encode({"time": datetime.now(UTC), "direction": direction, "message": content})
        self._append(mask(line.decode()).encode())

    def _append(self, line: bytes) -> None:
        """A full disk costs only the record. One that broke off is ended, so that the next can be read."""
        rest = b"\n" * self._mid_line + line + b"\n"
        try:
            while rest:
                written = os.write(self._descriptor, rest)
                self._mid_line, rest = not rest.endswith(b"\n", 0, written), rest[written:]
        except OSError as error:
            if not self._failing:
                logger.error("The wire log cannot be written, so it will have a gap: %s.", error.strerror)
        self._failing = bool(rest)

    def close(self) -> None:
        os.close(self._descriptor)
