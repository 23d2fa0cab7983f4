"""Programs that some tests need, and that `.ci/run` installs."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# The checkout's own come first: they are the versions that the tests were written for.
_FOLDERS = [ROOT / ".ci/tools/bin", ROOT / "tests/node/node_modules/.bin"]
running_test = None


def search_path():
    """A PATH for a child process, on which an npm program also finds its `node`."""
    return os.pathsep.join([*map(str, _FOLDERS), *os.get_exec_path()])


def program(name):
    """The path of `name`. Skips the test if there is none."""
    assert running_test.get_closest_marker("external"), f"a test that needs {name} is marked external"
    return shutil.which(name, path=search_path()) or pytest.skip(f"needs {name}, which .ci/run installs")
