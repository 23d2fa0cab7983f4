"""What every table of the configuration shares."""

import ipaddress
import os
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo

from rushlight.catalogue.selector import Selector

NOT_A_WEB_URL = "should be an http:// or https:// URL"


class Table(BaseModel):
    """Frozen, and refuses unknown keys. Its errors leave out the value given, which may be a secret."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, hide_input_in_errors=True)


def folder_of(info: ValidationInfo) -> Path:
    """The folder of the file being read, or the working folder for settings given in code."""
    folder: Path = (info.context or {}).get("folder") or Path.cwd()
    return folder


def listed(value: Any) -> Any:
    """Lets a lone string stand for a list of one. Anything else passes unchanged, to be validated."""
    return [value] if isinstance(value, str) else value


def names_server(url: str, schemes: tuple[str, ...]) -> bool:
    """Whether `url` has one of `schemes`, a host, and no unusable port. It never raises."""
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:  # Its message may quote a password.
        return False


def is_loopback(host: str) -> bool:
    """True for `localhost` and for a loopback address written out. No name is resolved."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def web_url(url: str) -> str:
    """Returns `url` unchanged. Raises `ValueError`, without quoting it, unless it is HTTP or HTTPS."""
    if not names_server(url, ("http", "https")):
        raise ValueError(NOT_A_WEB_URL)
    return url


WebUrl = Annotated[str, AfterValidator(web_url)]

LocalPath = Annotated[Path, AfterValidator(lambda path, info: folder_of(info) / os.path.expanduser(path))]
"""Relative to the file that names it."""

Strings = Annotated[tuple[str, ...], BeforeValidator(listed)]
"""A list of strings, or just one."""


class SelectorTable(Table):
    """The keys that choose operations, for rules, rate limits, `include` and `exclude` alike."""

    operations: Strings | None = None
    sources: Strings | None = None
    tags: Strings | None = None
    methods: Strings | None = None
    paths: Strings | None = None
    read_only: bool | None = None

    def selector(self) -> Selector:
        return Selector(self.operations, self.sources, self.tags, self.methods, self.paths, self.read_only)
