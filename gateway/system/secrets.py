"""Values that must reach no reply or log, and the `${…}` references that bring them in."""

import os
import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic_core import core_schema

from rushlight.gateway.system.file_version import FileVersion, file_version

MIN_SECRET = 8  # Masking shorter values would garble ordinary text.
MASK = "[secret]"

_REFERENCE = re.compile(r"\$(\$)\{|\$\{(?:file:([^}]+)|([A-Za-z_]\w*))\}")
_SECRET_NAME = re.compile(
    r"auth|bearer|cookie|credential|dsn|jwt|key|pass|.pwd|secret|session|token"
    r"|(?<![a-z])(?:sig|(?:pat|pin)(?![a-z]))",
    re.IGNORECASE,
)
_known: dict[str, None] = {}
_variables: set[str] = set()
_MAX_KNOWN = 4096  # Short-lived tokens keep arriving; the oldest have expired by then.


class Interpolated(str):
    """Configuration text with `${VARIABLE}` and `${file:PATH}` filled in. `$${` is a literal `${`."""

    template: str
    folder: Path
    inserted: tuple[str, ...]
    versions: dict[Path, FileVersion]

    def __new__(cls, template: str, folder: Path) -> "Interpolated":
        """Raises `ValueError`, naming the variable or file that is missing."""
        inserted: list[str] = []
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
            return inserted[-1]

        self = super().__new__(cls, _REFERENCE.sub(fill, template))
        self.template, self.folder, self.inserted, self.versions = template, folder, tuple(inserted), versions
        return self


class Secret:
    """A setting that never prints, and that follows its files when they rotate."""

    def __init__(self, value: str) -> None:
        self._value = value
        remember(*self.inserted)
        if isinstance(value, Interpolated):
            _variables.update(match[3] for match in _REFERENCE.finditer(value.template) if match[3])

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
                        remember(*fresh.inserted)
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
        return core_schema.no_info_plain_validator_function(cls._validate)

    @classmethod
    def _validate(cls, value: object) -> "Secret":
        if isinstance(value, Secret):
            return value
        if not isinstance(value, str):
            raise ValueError("should be a string")
        return cls(value)


def remember(*values: str) -> None:
    """Keep `values` out of this process's logs from now on."""
    _known.update((value, None) for value in values if len(value) >= MIN_SECRET)
    while len(_known) > _MAX_KNOWN:
        del _known[next(iter(_known))]


@lru_cache(maxsize=1024)
def names_secret(name: str) -> bool:
    """Whether a header, variable or parameter of this name is likely to hold one."""
    return bool(_SECRET_NAME.search(name))


def holds_secret(variable: str, value: str) -> bool:
    """Whether an environment variable fills a secret setting, or has a remembered secret in it."""
    return variable in _variables or any(secret in value for secret in _known)


def mask(text: str, values: Iterable[str] | None = None) -> str:
    """`text` without `values`, or by default without any remembered secret."""
    for value in sorted(_known if values is None else values, key=len, reverse=True):
        if len(value) >= MIN_SECRET:
            text = text.replace(value, MASK)
    return text


def masked(value: Any, values: Collection[str] | None = None) -> Any:
    """As `mask`, for every key and string in a JSON value."""
    if values is not None and not values:
        return value
    if isinstance(value, dict):
        return {masked(key, values): masked(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, values) for item in value]
    return mask(value, values) if isinstance(value, str) else value
