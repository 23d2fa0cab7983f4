"""Where logins are kept. Later releases must open this layout: see docs/storage.md."""

import hashlib
from pathlib import Path

from rushlight.gateway.system.folders import data_folder

FORMAT = "v1"


def login_folder(url: str) -> Path:
    """One for each server URL, so that renaming or repointing a source never moves a token."""
    return data_folder() / "logins" / FORMAT / hashlib.sha256(url.encode()).hexdigest()
