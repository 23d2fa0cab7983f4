"""Where Rushlight keeps its own files."""

import os
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("RUSHLIGHT_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("rushlight", appauthor=False)
