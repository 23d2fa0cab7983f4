"""Reading the TOML files of a configuration, and filling in their `${…}` references."""

import glob
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from rushlight.gateway.errors import ConfigError
from rushlight.gateway.system.secrets import Interpolated

MAX_FILE_BYTES = 10_000_000

_PLACE = re.compile(r"\(at line (\d+), column (\d+)\)$")


def read_toml(path: Path) -> dict[str, Any]:
    """Leaves `${…}` as written, and accepts a byte order mark. Raises `ConfigError`, naming the file."""
    return parse_toml(read_text(path), path)


def read_text(path: Path) -> str:
    """Without its byte order mark. Raises `ConfigError`, naming the file."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{path}: a configuration file is at most {MAX_FILE_BYTES:,} bytes")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """`path` is only for the message of a `ConfigError`."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}{_lookalike(text, str(error))}") from None
    except RecursionError:
        raise ConfigError(f"{path}: nested too deeply") from None


def _lookalike(text: str, complaint: str) -> str:
    """Text pasted from a web page brings spaces and quotes that look like TOML's, so the line seems right."""
    if not (place := _PLACE.search(complaint)):
        return ""
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    if found.isascii() or not (name := unicodedata.name(found, "").lower()):
        return ""
    advice = {
        "Zs": "Type an ordinary space",
        "Cf": "Delete it",
        "Pi": 'Type a plain "',
        "Pf": 'Type a plain "',
    }
    remedy = advice.get(unicodedata.category(found))
    return f". The character there is a {name} (U+{ord(found):04X}). {remedy}." if remedy else ""


def interpolated(value: Any, path: Path | None, key: str) -> Any:
    """`value` is what the file at `path` has under `key`. What code gives, with no path, stays as it is."""
    if path is None:
        return value
    if isinstance(value, dict):
        return {name: interpolated(item, path, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [interpolated(item, path, f"{key}.{index}") for index, item in enumerate(value)]
    if isinstance(value, str) and "${" in value:
        try:
            return Interpolated(value, path.absolute().parent)
        except ValueError as error:
            raise ConfigError(f"{path}: {key}: {error}") from None
    return value


def included_paths(patterns: list[str], folder: Path) -> list[Path]:
    """In the order of `patterns`, each one's matches sorted, and no file twice. A path may not exist."""
    paths: list[Path] = []
    for pattern in patterns:
        # A plain name that matches nothing is kept, so that reading it says what is missing.
        found = glob.glob(pattern, root_dir=folder, recursive=True) if glob.has_magic(pattern) else [pattern]
        paths += (folder / name for name in sorted(found))
    return list(dict.fromkeys(paths))
