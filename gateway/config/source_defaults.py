"""How `[source_defaults]` joins a source's own table."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

_CERTIFICATE = {"certificate", "key", "key_password"}
_SIGN_INS = {"bearer", "basic", "oauth", "exchange"}


def with_defaults(table: Mapping[str, Any], defaults: Mapping[str, Any], name: str = "") -> dict[str, Any]:
    """Tables merge key by key, and any other value of the source's own wins. `name` is the table's key."""
    result = {key: value for key, value in defaults.items() if not _is_displaced(key, table, name)}
    for key, value in table.items():
        both_tables = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = with_defaults(value, result[key], key) if both_tables else value
    return result


def anchored(model: type[BaseModel], defaults: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With its paths made absolute, since a source in an included file reads them from another folder."""

    def place(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(place, value))
        is_path = isinstance(value, str) and value and "://" not in value
        return str(folder.absolute() / os.path.expanduser(value)) if is_path else value

    result = dict(defaults)
    for key in defaults.keys() & model.model_fields.keys():
        types = _types(model.model_fields[key].annotation)
        if Path in types or key == "allow_references":
            result[key] = place(defaults[key])
        for inner in types:
            if issubclass(inner, BaseModel) and isinstance(defaults[key], Mapping):
                result[key] = anchored(inner, defaults[key], folder)
    return result


def _is_displaced(key: str, own: Mapping[str, Any], name: str) -> bool:
    """Whether the source has said under another key what the default `key` says."""
    if key in own:
        return False
    if name.endswith("headers") or name == "metadata":
        return str(key).lower() in (str(other).lower() for other in own)
    if name == "auth":
        return key in _SIGN_INS and not _SIGN_INS.isdisjoint(own)
    if name == "tls":  # Another certificate has another key.
        return key in _CERTIFICATE and "certificate" in own
    return False


def _types(annotation: Any) -> list[type]:
    inner = [found for argument in get_args(annotation) for found in _types(argument)]
    return inner or ([annotation] if isinstance(annotation, type) else [])
