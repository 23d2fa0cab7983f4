"""Whether a text only repeats a structured result. As a program: the JSON, then the text, on stdin."""

import sys
from contextlib import suppress

from rushlight.catalogue.text import from_json


def repeats(text: bytes, structured: bytes) -> bool:
    """Servers wrap what is not an object in `{"result": …}`, and space their text as they like."""
    with suppress(ValueError, RecursionError):
        value = from_json(structured)
        if value == {"result": text.decode()}:
            return True
        return value in (spelled := from_json(text), {"result": spelled})
    return False


if __name__ == "__main__":
    from rushlight.gateway.tools.results.child_limits import limit_resources

    limit_resources()
    first = sys.stdin.buffer.read(int(sys.argv[1]))
    sys.exit(0 if repeats(sys.stdin.buffer.read(), first) else 1)
