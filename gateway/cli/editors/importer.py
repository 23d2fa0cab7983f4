"""An editor's server entries as `[sources.NAME]` tables."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from rushlight.catalogue.names import derive_source_name
from rushlight.gateway.cli.editors.secret_detection import secret_argument, secret_value

_VARIABLE = re.compile(r"\$\{([^{}]*)\}")


@dataclass(slots=True)
class Draft:
    """A configuration that is yet to be written."""

    secrets_folder: str
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    off: dict[str, str] = field(default_factory=dict)
    """Why a table is commented out."""
    secrets: dict[str, str] = field(default_factory=dict)
    """File names in `secrets_folder`, and their contents."""
    notes: list[str] = field(default_factory=list)

    def hide(self, label: str, value: str) -> str:
        """A reference that stands for `value`. Reading a file strips it, so outer space stays outside."""
        if not (core := value.strip()):
            return value
        name = _unused(re.sub(r"[^\w.-]", "-", label, flags=re.ASCII)[:100], self.secrets)
        self.secrets[name] = core
        return value.replace(core, f"${{file:{self.secrets_folder}/{name}}}", 1)


def literal(text: str) -> str:
    """Escapes `${`, so that the configuration reads `text` as it is and fills nothing in."""
    return text.replace("${", "$${")


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    used = {other.lower() for other in taken}  # Some file systems ignore case.
    return (
        name
        if name.lower() not in used
        else next(numbered for n in count(2) if (numbered := f"{name}-{n}").lower() not in used)
    )


@dataclass(frozen=True, slots=True)
class Importer:
    """Adds entries to `draft`, moving likely secrets to files. One that it cannot use becomes a note."""

    draft: Draft
    workspace: Path
    expands: bool
    """Whether the editor fills in `${…}`; Claude Desktop does not."""

    def add(self, title: str, entry: Any) -> None:
        if fault := _fault(entry):
            self.draft.notes.append(f"Left out {title}: {fault}.")
            return
        name = _unused(derive_source_name(title), self.draft.tables)
        if name != title:
            self.draft.notes.append(f"{title} is now the source {name}.")
        self.draft.tables[name] = self._table(name, entry)
        if why := _obstacle(entry):
            self.draft.off[name] = why
            self.draft.notes.append(f"Commented out {name}: {why}.")

    def _table(self, name: str, entry: dict[str, Any]) -> dict[str, Any]:
        table: dict[str, Any] = {}
        if entry.get("command"):
            table["mcp"] = [
                self._text(word, f"{name}.argument{n}", partial(secret_argument, previous))
                for n, (previous, word) in enumerate(pairwise(["", *_words(entry)]))
            ]
            folder = self._text(entry.get("cwd") or ".", f"{name}.cwd", lambda _: False)
            rooted = folder.startswith(("${", "~"))
            table["cwd"] = folder if rooted else str(Path(literal(str(self.workspace)), folder))
        else:
            table["mcp"] = self._text(_url(entry), f"{name}.url", partial(secret_argument, ""))
        key = "env" if entry.get("command") else "headers"
        values = {
            label: self._text(_spelt(value), f"{name}.{label}", partial(secret_value, label))
            for label, value in (entry.get(key) or {}).items()
            if value is not None
        }
        return table | ({key: values} if values else {})

    def _text(self, text: str, label: str, is_secret: Callable[[str], bool]) -> str:
        """`text` in the configuration's syntax, with what is secret moved to files."""
        parts = _VARIABLE.split(text) if self.expands else [text]
        secret = is_secret("".join(parts[::2]))

        def fixed(part: str) -> str:
            harmless = len(parts) > 1 and re.fullmatch(r"(?:Bearer|Basic|[Tt]oken) |[/:@]", part)
            return self.draft.hide(label, part) if secret and not harmless else literal(part)

        def variable(body: str) -> str:
            if (place := self._places().get(body)) is not None:
                return literal(place)
            if body.startswith("input:"):
                return "${INPUT_" + re.sub(r"[^A-Z0-9]", "_", body[6:].upper()) + "}"
            match = re.fullmatch(r"(?:env:)?([A-Za-z_]\w*)(?::-(.*))?", body)
            if not match:
                self.draft.notes.append(f"{label} has a ${{…}} that is unknown here, and was kept as text.")
                return fixed(f"${{{body}}}")
            if match[2] is None or match[1] in os.environ:
                return f"${{{match[1]}}}"
            self.draft.notes.append(f"{label}: {match[1]} is not set, so its default was taken.")
            return self.draft.hide(label, match[2]) if is_secret(match[2]) else literal(match[2])

        return "".join(variable(part) if n % 2 else fixed(part) for n, part in enumerate(parts))

    def _places(self) -> dict[str, str]:
        return {
            "workspaceFolder": str(self.workspace),
            "workspaceRoot": str(self.workspace),
            "workspaceFolderBasename": self.workspace.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }


def _spelt(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _words(entry: dict[str, Any]) -> list[str]:
    command, arguments = entry["command"].strip(), entry.get("args") or []
    # Cursor takes a whole command line as `command`.
    whole = not arguments and not re.search(r"[/\\]", command.partition(" ")[0])
    return [*(command.split() if whole else [command]), *map(_spelt, arguments)]


def _url(entry: dict[str, Any]) -> str:
    return str(entry.get("url") or entry.get("serverUrl") or "")


def _fault(entry: Any) -> str | None:
    if not isinstance(entry, dict) or not (entry.get("command") or _url(entry)):
        return "it has neither a command nor a URL"
    for key, kind in {"command": str, "cwd": str, "args": list, "env": dict, "headers": dict}.items():
        if entry.get(key) and not isinstance(entry[key], kind):
            return f"its {key} has the wrong type"
    words = " ".join(_words(entry)) if entry.get("command") else ""
    if re.search(r"(?:^|[/\\ ])rushlight(?:\.exe|\.gateway\.cli|[@\[=]\S*)? start(?: |$)", words):
        return "it is Rushlight itself"
    return None


def _obstacle(entry: dict[str, Any]) -> str | None:
    if entry.get("disabled") is True or entry.get("enabled") is False:
        return "it is disabled in the editor"
    if entry.get("type") in ("sse", "ws"):
        return "its transport is not Streamable HTTP; give it such a URL"
    if not entry.get("command") and not re.match(r"\$\{|https?://[^/@]+(?:/|$)", _url(entry)):
        return "its URL should be http:// or https://, with any user and password in headers"
    if entry.get("oauth") or entry.get("auth"):
        return "it has OAuth settings; give them under oauth"
    if entry.get("envFile"):
        return "it has an envFile; name those variables under env"
    return None
