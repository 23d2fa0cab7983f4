"""The top level of `rushlight.toml`."""

from typing import Annotated, Literal

from pydantic import AfterValidator, PositiveFloat, PositiveInt

from rushlight.gateway.config.limits import Limits
from rushlight.gateway.config.table import LocalPath, Strings, Table, WebUrl
from rushlight.gateway.secrets import Secret, remember
from rushlight.gateway.sources.settings import SourceSettings

MIN_KEY = 32

Mode = Literal["compact", "direct"]


def _strong(key: Secret) -> Secret:
    if len(key.reveal()) < MIN_KEY:
        raise ValueError(f"should have at least {MIN_KEY} characters")
    remember(key.reveal())
    return key


class CursorSettings(Table):
    keys: tuple[Annotated[Secret, AfterValidator(_strong)], ...] = ()
    ttl_seconds: PositiveFloat = 600


class HttpSettings(Table):
    public_url: WebUrl | None = None
    allowed_hosts: Strings = ()
    allowed_origins: Strings = ()
    max_body_bytes: PositiveInt = 4 * 1024 * 1024
    shutdown_seconds: PositiveFloat = 8


class FileSettings(Table):
    upload_folders: tuple[LocalPath, ...] = ()


class Settings(Table):
    mode: Mode = "compact"
    read_only: bool = False
    sources: dict[str, SourceSettings] = {}
    limits: Limits = Limits()
    cursors: CursorSettings = CursorSettings()
    http: HttpSettings = HttpSettings()
    files: FileSettings = FileSettings()
