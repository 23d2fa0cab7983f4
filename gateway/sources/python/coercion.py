"""Policy judges arguments as they were written, so conversion must not respell them.

A rule that refuses the role `admin` would otherwise pass ` ADMIN` to a model that strips and lowers it.
"""

import dataclasses
from collections.abc import Iterator, Mapping
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import AnyUrl, BaseModel, RootModel
from pydantic.fields import FieldInfo

from rushlight.catalogue.schemas.error_messages import Path, spelled
from rushlight.catalogue.text import to_json

_NORMALISED = (UUID, AnyUrl, IPv4Address, IPv6Address, IPv4Network, IPv6Network)


def respellings(given: Any, converted: Any, path: Path = ()) -> Iterator[str]:
    """A fault for each value in `given` that `converted` holds under another spelling."""
    if isinstance(converted, RootModel):
        yield from respellings(given, converted.root, path)
    elif isinstance(given, dict):
        found = members(converted)
        if isinstance(converted, Mapping):
            yield from _respelled_keys(given, converted, path)
        for key in given.keys() & found.keys():
            yield from respellings(given[key], found[key], (*path, key))
    elif isinstance(given, list):
        if isinstance(converted, set | frozenset):
            written = {item for item in given if isinstance(item, str)}
            spellings = (_spelling(item) for item in converted if written)
            yield from (_fault(path, text) for text in spellings if text is not None and text not in written)
        elif isinstance(converted, list | tuple):
            for position, pair in enumerate(zip(given, converted, strict=False)):
                yield from respellings(*pair, (*path, position))
    elif isinstance(given, str) and _is_respelled(given, converted):
        yield _fault(path, _spelling(converted))


def _is_respelled(given: str, converted: Any) -> bool:
    if _spelling(converted) in (None, given):
        return False
    # A validator that makes something else of a string is the function's own logic.
    return type(converted) is not str or _folded(converted) == _folded(given)


def _respelled_keys(given: dict[str, Any], converted: Mapping[Any, Any], path: Path) -> Iterator[str]:
    folded = {_folded(key) for key in given}
    for key in converted:
        text = _key_spelling(key)
        if text is not None and text not in given and (type(key) is not str or _folded(key) in folded):
            yield _fault((*path, text), text)


def _key_spelling(key: Any) -> str | None:
    return str(key) if type(key) is int else _spelling(key)


def members(converted: Any) -> Mapping[str, Any]:
    """Of a mapping, model or dataclass, by the keys that the JSON has."""
    if isinstance(converted, Mapping):
        return {_key_spelling(key) or "": item for key, item in converted.items()}
    if isinstance(converted, BaseModel):
        fields = type(converted).model_fields
        return {_key(name, field): getattr(converted, name) for name, field in fields.items()}
    if dataclasses.is_dataclass(converted):
        return {field.name: getattr(converted, field.name, None) for field in dataclasses.fields(converted)}
    return {}


def _key(name: str, field: FieldInfo) -> str:
    aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
    return next((alias for alias in aliases if isinstance(alias, str)), name)


def _spelling(value: Any) -> str | None:
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, PurePath):
        return value.as_posix()
    return str(value) if isinstance(value, (str, *_NORMALISED)) else None


def _folded(text: str) -> str:
    return text.strip().casefold()


def _fault(path: Path, text: str | None) -> str:
    advice = f"as {to_json(text)}" if text is not None and len(text) <= 200 else "in its normal form"
    return f"{spelled(path)}: write it {advice}"
