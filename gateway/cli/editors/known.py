"""The editors, and where each keeps its servers."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Editor:
    """`name` is its command, `title` is for people, and `section` is the JSON key that holds its servers."""

    name: str
    title: str
    section: str
    user_file: Callable[[], Path]
    workspace_file: str | None = None
    typed: bool = True
    """Whether an entry says `"type": "stdio"`."""


def _settings_folder(linux: str | None = None) -> Path:
    folders = {
        "darwin": Path.home() / "Library/Application Support",
        "win32": Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming"),
    }
    return folders.get(sys.platform, Path(linux or Path.home() / ".config"))


def _claude_file() -> Path:
    folder = _settings_folder(os.environ.get("XDG_CONFIG_HOME")) / "Claude"
    if local := os.environ.get("LOCALAPPDATA"):  # The MSIX build sees its own copy of the folder.
        folder = min(Path(local).glob("Packages/Claude_*/LocalCache/Roaming/Claude"), default=folder)
    return folder / "claude_desktop_config.json"


EDITORS = {
    editor.name: editor
    for editor in (
        Editor("claude", "Claude Desktop", "mcpServers", _claude_file, typed=False),
        Editor("claude-code", "Claude Code", "mcpServers", lambda: Path.home() / ".claude.json", ".mcp.json"),
        Editor(
            "cursor", "Cursor", "mcpServers", lambda: Path.home() / ".cursor/mcp.json", ".cursor/mcp.json"
        ),
        Editor(
            "vscode",
            "VS Code",
            "servers",
            lambda: _settings_folder() / "Code/User/mcp.json",
            ".vscode/mcp.json",
        ),
    )
}
