"""Where Rushlight keeps its own files."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """`RUSHLIGHT_CACHE_DIR`, or else the platform's usual place. It may not exist yet."""
    if chosen := os.environ.get("RUSHLIGHT_CACHE_DIR"):
        return Path(os.path.expanduser(chosen)).absolute()
    import platformdirs

    return platformdirs.user_cache_path("rushlight", appauthor=False)


def data_folder() -> Path:
    """For what cannot be made again, unlike a cache."""
    if chosen := os.environ.get("RUSHLIGHT_DATA_DIR"):
        return Path(os.path.expanduser(chosen)).absolute()
    import platformdirs

    return platformdirs.user_data_path("rushlight", appauthor=False)
