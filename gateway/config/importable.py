"""Objects that the configuration names as `module:attribute`."""

import importlib
import sys
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo
from pydantic_core import core_schema

from rushlight.gateway.config.table import folder_of
from rushlight.gateway.errors import SourceError
from rushlight.gateway.system.imports import wait_for_imports


def import_object(reference: str, folder: Path) -> Any:
    """Modules beside the configuration are found too, after the installed ones."""
    module, _, attributes = reference.partition(":")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    wait_for_imports()
    importlib.invalidate_caches()
    try:
        return reduce(getattr, attributes.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:
        raise SourceError(f"cannot import {reference}: {type(error).__name__}: {error}") from error


@dataclass(frozen=True, slots=True)
class Importable:
    """A setting that is `module:attribute` in a file, and may be the object itself in code."""

    target: Any
    folder: Path

    def resolve(self) -> Any:
        return import_object(self.target, self.folder) if isinstance(self.target, str) else self.target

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
