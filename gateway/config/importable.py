"""Objects that the configuration names as `module:attribute`."""

import asyncio
import re
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ValidationInfo
from pydantic_core import core_schema

from rushlight.gateway.config.table import folder_of
from rushlight.gateway.errors import SourceError
from rushlight.gateway.system.imports import import_turn
from rushlight.gateway.system.local_modules import import_local

_NEEDS_MAIN_THREAD = re.compile(r"only works in main thread|no current event loop|no running event loop")

_imported: dict[tuple[str, Path], ModuleType] = {}


def import_object(reference: str, folder: Path) -> Any:
    """Modules beside the configuration are found too, after the installed ones."""
    module, _, attributes = reference.partition(":")
    folder = folder.absolute()
    try:
        if (module, folder) not in _imported:
            with import_turn():
                _imported[module, folder] = import_local(module, folder)
        return reduce(getattr, attributes.split("."), _imported[module, folder])
    except (Exception, SystemExit) as error:
        raise SourceError(f"cannot import {reference}: {type(error).__name__}: {error}") from error


@dataclass(frozen=True, slots=True)
class Importable:
    """A setting that is `module:attribute` in a file, and may be the object itself in code."""

    target: Any
    folder: Path

    def resolve(self) -> Any:
        return import_object(self.target, self.folder) if isinstance(self.target, str) else self.target

    async def resolved(self) -> Any:
        """As `resolve`, but the event loop goes on while a module is imported."""
        if not isinstance(self.target, str):
            return self.target
        try:
            return await asyncio.to_thread(self.resolve)
        except SourceError as error:
            if not _NEEDS_MAIN_THREAD.search(str(error.__cause__)):
                raise
        return self.resolve()  # It sets a signal's handler, or asks for the event loop.

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(cls._validate)

    @classmethod
    def _validate(cls, value: Any, info: ValidationInfo) -> "Importable":
        if isinstance(value, Importable):
            return value
        if isinstance(value, int | float | list | dict) or (
            isinstance(value, str) and not all(value.partition(":"))
        ):
            raise ValueError('should be "module:attribute"')
        return cls(value, folder_of(info))
