"""Writing a new, commented `rushlight.toml`, and the files that hold its secrets."""

import json
import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rushlight.gateway.cli.editors.importer import Draft
from rushlight.gateway.errors import ConfigError

_OPENING = """\
# Rushlight's configuration. `rushlight check` validates it. Paths are relative to this file.
# Keep secrets out of it: write "${VARIABLE}" or "${file:PATH}".

# mode = "direct"     # a tool for each operation, instead of three in all
# read_only = true    # offer only operations that are known to be reads
"""
_OPENAPI_HINTS = ['# headers = { Authorization = "Bearer ${TOKEN}" }', "# timeout_seconds = 60"]


def render(draft: Draft) -> str:
    """The text of the TOML file. A table that is off is written as a comment, under the reason."""
    blocks = [_OPENING]
    for name, table in draft.tables.items():
        lines = [f"[sources.{name}]", *(f"{key} = {_toml(value)}" for key, value in table.items())]
        if "openapi" in table:
            lines += _OPENAPI_HINTS
        if name in draft.off:
            lines = [f"# {line}" for line in (f"Off: {draft.off[name]}.", *lines)]
        blocks.append("\n".join(lines) + "\n")
    return "\n".join(blocks)


def _toml(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict):
        keys = {key: key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _toml(key) for key in value}
        return f"{{ {', '.join(f'{keys[key]} = {_toml(item)}' for key, item in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def save(draft: Draft, path: Path) -> None:
    """All or nothing, and never over anything. Raises `ConfigError`."""
    folder = path.parent / draft.secrets_folder
    try:
        with ExitStack() as undo:
            _create(path, render(draft), undo)
            if draft.secrets:
                folder.mkdir(mode=0o700)
                undo.callback(folder.rmdir)
                for name, text in {".gitignore": "*\n", **draft.secrets}.items():
                    _create(folder / name, text, undo)
            undo.pop_all()
    except FileExistsError as error:
        raise ConfigError(f"{error.filename} already exists; move it, or pass another --output.") from None
    except OSError as error:
        raise ConfigError(f"cannot write {error.filename or path}: {error.strerror}") from None
    except UnicodeError:
        raise ConfigError("A server's entry holds text that is not valid Unicode.") from None


def _create(path: Path, text: str, undo: ExitStack) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        undo.callback(path.unlink)
        file.write(text.encode())
