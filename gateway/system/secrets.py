"""Settings that may hold secrets, and the `${…}` references that bring them in."""

import os
import re
from collections import deque
from pathlib import Path
from typing import Any

from pydantic_core import core_schema

from rushlight.gateway.system.credentials import names_secret, parts_of
from rushlight.gateway.system.file_version import FileVersion, file_version
from rushlight.gateway.system.logs import mask_logs
from rushlight.gateway.system.masking import MASK, Hold, mask

_REFERENCE = re.compile(r"\$(\$)\{|\$\{(?:file:([^}]+)|([A-Za-z_]\w*))\}")
_KEPT_VERSIONS = 16  # A key that was rotated out may still work, and calls that sent it may still be running.
_variables: set[str] = set()


class Interpolated(str):
    """Configuration text with `${VARIABLE}` and `${file:PATH}` filled in. `$${` is a literal `${`."""

    template: str
    folder: Path
    inserted: tuple[str, ...]
    origins: tuple[str, ...]
    """For each of `inserted`, the name of its variable or file."""
    versions: dict[Path, FileVersion]

    def __new__(cls, template: str, folder: Path) -> "Interpolated":
        """Raises `ValueError`, naming the variable or file that is missing."""
        inserted: list[str] = []
        origins: list[str] = []
        versions: dict[Path, FileVersion] = {}

        def fill(match: re.Match[str]) -> str:
            escape, file, variable = match.groups()
            if escape:
                return "${"
            if variable:
                if variable not in os.environ:
                    raise ValueError(f"the variable {variable} is not set")
                inserted.append(os.environ[variable])
            else:
                path = folder / os.path.expanduser(file)
                try:
                    versions[path] = file_version(path.stat())
                    inserted.append(path.read_text("utf-8-sig").strip())
                except (OSError, UnicodeError) as error:
                    reason = getattr(error, "strerror", "it is not UTF-8 text")
                    raise ValueError(f"cannot read {path}: {reason}") from None
            origins.append(variable or path.name)
            return inserted[-1]

        self = super().__new__(cls, _REFERENCE.sub(fill, template))
        self.template, self.folder, self.inserted, self.versions = template, folder, tuple(inserted), versions
        self.origins = tuple(origins)
        return self


class Secret:
    """A setting that never prints, and that follows its files when they rotate.

    The credentials in it are masked for as long as it exists. `name`, which is its key unless it has a
    better one, helps to tell them from data.
    """

    def __init__(self, value: str, name: str = "", *, hides_variables: bool = True) -> None:
        self._value = value
        self._holds: deque[Hold] = deque(maxlen=_KEPT_VERSIONS)
        self.rename(name)
        if isinstance(value, Interpolated):
            named = (match[3] for match in _REFERENCE.finditer(value.template) if match[3])
            _variables.update(each for each in named if hides_variables or names_secret(each))
        mask_logs()

    def rename(self, name: str) -> None:
        """Gives it the name of the header, variable or flag that it fills."""
        self._name = name
        self._holds.clear()
        self._hold()

    def _hold(self) -> None:
        value = self._value
        inserted = zip(value.origins, value.inserted, strict=True) if isinstance(value, Interpolated) else ()
        parts = parts_of(self._name, str(value), inserted)
        hidden = {part.value for part in parts if not part.is_plain}
        self._holds.append(Hold(*hidden))
        self.is_too_plain = any(part.is_credential and part.value not in hidden for part in parts)

    @property
    def inserted(self) -> tuple[str, ...]:
        """The parts that came from variables and files: `t` of `Bearer ${TOKEN}`."""
        return self._value.inserted if isinstance(self._value, Interpolated) else ()

    @property
    def follows_files(self) -> bool:
        return isinstance(self._value, Interpolated) and bool(self._value.versions)

    def reveal(self) -> str:
        value = self._value
        if isinstance(value, Interpolated) and value.versions:
            try:
                if any(file_version(path.stat()) != version for path, version in value.versions.items()):
                    fresh = Interpolated(value.template, value.folder)
                    if all(fresh.inserted):
                        self._value = fresh
                        self._hold()
            except (OSError, ValueError):
                pass  # Mid-rotation a file is missing or empty for a moment; the last value serves.
        return str(self._value)

    def __repr__(self) -> str:
        return MASK

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and self.reveal() == other.reveal()

    def __hash__(self) -> int:
        return 0

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(cls._validate)

    @classmethod
    def _validate(cls, value: object, info: core_schema.ValidationInfo) -> "Secret":
        if isinstance(value, Secret):
            return value
        if not isinstance(value, str):
            raise ValueError("should be a string")
        return cls(value, info.field_name or "")


def holds_secret(variable: str, value: str) -> bool:
    """Whether an environment variable fills a secret setting, or has a secret in it."""
    return variable in _variables or mask(value) != value
