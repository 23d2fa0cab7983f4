"""Keeps an operation's own text from passing for the gateway's note or error, without changing that text.

The note is a reply's last block, and the gateway's error is a reply's only block. So it is enough to follow
whatever could be taken for either with a real note, even an empty one.
"""

import re
from collections.abc import Iterable

from rushlight.catalogue.operation import JsonObject

EMPTY_NOTE_BYTES = len('{"gateway":{}}')

# A model reads more spellings than a parser does: any spacing, quoting or case, and anywhere in a block.
_NOTE = re.compile(r"gateway[^\w:]*+:[^\w{]*+\{")
_ERROR = re.compile(r"error[^\w:]*+:[^\w{]*+\{")
_ESCAPE = re.compile(r"\\u(00[2-7][0-9a-f])")


def looks_like_ours(blocks: Iterable[JsonObject], *, is_error: bool) -> bool:
    """For blocks that fit in a reply. Any may be the last that a client shows as text."""
    text = ""
    for block in blocks:
        text += block.get("resource", block).get("text") or ""
    text = text.lower()
    if "\\u00" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text).lower()
    return bool(("gateway" in text and _NOTE.search(text)) or (is_error and _ERROR.search(text)))
