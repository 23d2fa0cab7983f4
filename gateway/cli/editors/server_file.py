"""An editor's file of servers: read whole, and replaced atomically."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from rushlight.gateway.cli.editors import jsonc
from rushlight.gateway.errors import ConfigError

MAX_BYTES = 50_000_000  # Claude Code keeps its history in the same file.


class ServerFile:
    """The servers are under the first of `sections` that the file has. Raises `ConfigError`."""

    def __init__(self, path: Path, *sections: str) -> None:
        self.path = path
        self.backup = path.with_name(f"{path.stem}.backup.json")
        self._text = self._read()
        try:
            root = jsonc.parse(self._text)
        except ValueError as error:
            raise ConfigError(f"{path} is not valid JSON, and was left alone: {error}") from None
        self.top: dict[str, Any] = root.value if root else {}
        if not isinstance(self.top, dict):
            raise ConfigError(f"{path} should hold a JSON object, and was left alone.")
        self._section = next((section for section in sections if section in self.top), sections[0])
        self.servers: dict[str, Any] = self.top.get(self._section, {})
        if not isinstance(self.servers, dict):
            raise ConfigError(f"{path}: {self._section} should be an object; the file was left alone.")

    @property
    def is_shared(self) -> bool:
        return os.name == "posix" and self.path.exists() and bool(self.path.stat().st_mode & 0o044)

    def enable(self, name: str, entry: dict[str, Any], *, private: bool = False) -> None:
        """With `private`, only the file's owner keeps access to it."""
        if self.servers.get(name) != entry or (private and self.is_shared):
            self._write(jsonc.put(self._text, self._section, name, entry), 0o700 if private else 0o7777)

    def disable(self, name: str) -> None:
        self._write(self._before_enabling(name))

    def _before_enabling(self, name: str) -> str:
        # Only the backup knows whether the section, or the braces around it, came with the entry.
        with suppress(ConfigError):
            old = ServerFile(self.backup, self._section)
            enabled = jsonc.put(old._text, self._section, name, self.servers[name])
            if old.path.exists() and name not in old.servers and enabled == self._text:
                return old._text
        return jsonc.remove(self._text, self._section, name)

    def _read(self) -> str:
        try:
            status = self.path.stat()
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
                raise ConfigError(f"{self.path} should be a file of at most {MAX_BYTES:,} bytes.")
            return self.path.read_bytes().decode()
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise ConfigError(f"cannot read {self.path}: {error.strerror}") from None
        except UnicodeError:
            raise ConfigError(f"{self.path}: not UTF-8 text; save it as UTF-8") from None

    def _write(self, text: str, kept_bits: int = 0o7777) -> None:
        try:
            target = self.path.resolve()  # A link into someone's dotfiles stays a link.
            target.parent.mkdir(parents=True, exist_ok=True)
            status = target.stat() if target.exists() else None
            if status:
                if not status.st_mode & stat.S_IWUSR:
                    raise ConfigError(f"{self.path} is read-only, and was left alone.")
                _replace(self.backup, self._text, None)
            if self._read() != self._text:
                raise ConfigError(f"{self.path} changed meanwhile, and was left alone; try again.")
            _replace(target, text, status, kept_bits)
        except OSError as error:
            raise ConfigError(f"cannot write {self.path}: {error.strerror}") from None


def _replace(path: Path, text: str, like: os.stat_result | None, kept_bits: int = 0o7777) -> None:
    """The file is private, unless it takes the owner and mode of `like`."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(descriptor)
        if like:
            if os.name == "posix":
                os.chown(temporary, like.st_uid, like.st_gid)
            os.chmod(temporary, like.st_mode & kept_bits)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
