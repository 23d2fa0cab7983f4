import sys

import pytest

PRINT_WORDS = [sys.executable, "-S", "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]


@pytest.fixture
def front(started):
    """`client = await front(tree, …)`: the source `app`. Its program prints its words, unless given."""

    async def front(tree, command=PRINT_WORDS, **keys):
        return (await started({"app": {"cli": tree, "command": command, **keys}})).client()

    return front
