"""Reading `rushlight.toml` and the files that it includes."""

import glob
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rushlight.gateway.config.settings import Settings
from rushlight.gateway.config.table import ConfigError
from rushlight.gateway.config.validation import check_source_defaults, merged, validate, validate_source
from rushlight.gateway.secrets import Interpolated
from rushlight.gateway.sources.settings import SourceSettings

MAX_FILE_BYTES = 10_000_000


@dataclass(frozen=True, slots=True)
class Configuration:
    """Where settings come from. It is read again on each reload."""

    file: Path | None = None
    given: Mapping[str, Any] = field(default_factory=dict)
    """Tables from code or the command line. They win over the file's."""
    base_url: str | None = None
    """Replaces that of every OpenAPI source."""

    def read(self) -> Settings:
        """Raises `ConfigError`."""
        folder = self.file.absolute().parent if self.file else Path.cwd()
        top = _read_file(self.file) if self.file else {}
        own_sources = {name: (table, folder) for name, table in _sources_of(top, self.file).items()}
        top = merged(top, {key: value for key, value in self.given.items() if key != "sources"})
        defaults = top.pop("source_defaults", {})
        check_source_defaults(defaults)

        for path in _included(top.pop("include", []), folder):
            included = _read_file(path)
            for name, table in _sources_of(included, path).items():
                if name in own_sources:
                    raise ConfigError(f"{path}: sources.{name} is defined twice")
                own_sources[name] = table, path.parent
            if included:
                raise ConfigError(f"{path}: {next(iter(included))}: an included file holds only sources")
        for name, table in self.given.get("sources", {}).items():
            if name in own_sources:
                raise ConfigError(f"sources.{name} is defined twice")
            own_sources[name] = table, Path.cwd()

        sources = {name: self._source(name, table, defaults, at) for name, (table, at) in own_sources.items()}
        return validate(Settings, top | {"sources": sources}, folder)

    def _source(self, name: str, table: Any, defaults: Mapping[str, Any], folder: Path) -> SourceSettings:
        if self.base_url and isinstance(table, Mapping) and "openapi" in table and "asgi" not in table:
            table = {**table, "base_url": self.base_url}
        return validate_source(name, table, defaults, folder)


def _sources_of(tables: dict[str, Any], path: Path | None) -> dict[str, Any]:
    sources = tables.pop("sources", {})
    if not isinstance(sources, dict):
        raise ConfigError(f"{path}: sources: should be tables, such as [sources.shop]")
    return sources


def _included(patterns: Any, folder: Path) -> list[Path]:
    patterns = [patterns] if isinstance(patterns, str) else patterns
    if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
        raise ConfigError("include: should be a list of file patterns")
    paths: list[Path] = []
    for pattern in patterns:
        # A plain name that matches nothing is kept, so that reading it says what is missing.
        found = glob.glob(pattern, root_dir=folder, recursive=True) if glob.has_magic(pattern) else [pattern]
        paths += (folder / name for name in sorted(found))
    return list(dict.fromkeys(paths))


def _read_file(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{path}: a configuration file is at most {MAX_FILE_BYTES:,} bytes")
        tables = tomllib.loads(path.read_text("utf-8-sig"))
        return {key: _interpolate(value, path, key) for key, value in tables.items()}
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise ConfigError(f"{path}: nested too deeply") from None


def _interpolate(value: Any, path: Path, key: str) -> Any:
    if isinstance(value, dict):
        return {name: _interpolate(item, path, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list):
        return [_interpolate(item, path, f"{key}.{index}") for index, item in enumerate(value)]
    if isinstance(value, str) and "${" in value:
        try:
            return Interpolated(value, path.absolute().parent)
        except ValueError as error:
            raise ConfigError(f"{path}: {key}: {error}") from None
    return value
