"""Path keys, and how values go into them without changing the route."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.outbound.messages import encode_url

_VARIABLE = re.compile(r"\{([^{}]*)\}")
_QUERY_EXPRESSION = re.compile(r"\{[?&][^{}]*\}")
# Many servers and proxies decode a path before they resolve it, and Java's drop what follows `;`.
_LEAVES_ROUTE = re.compile(r"^[/\\]*\Z|(?:^|[/\\])\.\.?(?:\Z|[/\\;])|\x00")


class Template(NamedTuple):
    """Text with `{variables}`. `fill` escapes nothing, so its values must be percent-encoded already."""

    pieces: tuple[str, ...]
    """Encoded text and the names of variables, in turn."""

    @classmethod
    def parse(cls, text: str) -> "Template":
        return cls(tuple(p if n % 2 else encode_url(p) for n, p in enumerate(_VARIABLE.split(text))))

    def fill(self, values: dict[str, str]) -> str:
        """Raises `KeyError` for a variable that has no value."""
        pieces = list(self.pieces)
        for index in range(1, len(pieces), 2):
            name = pieces[index]
            pieces[index] = values[name if name in values else name.strip("+*")]
        return "".join(pieces)


class PathKey(NamedTuple):
    """A key of the document's `paths`, which in real documents may carry a query of its own."""

    path: Template
    query: tuple[tuple[str, Template], ...]
    """What follows a `?` in the key: each name, with its whole `name=value`."""


@lru_cache(maxsize=4096)
def path_key(key: str) -> PathKey:
    """A `#fragment` only tells operations on one path apart, and is never sent."""
    path, _, query = _QUERY_EXPRESSION.sub("", key).partition("#")[0].partition("?")
    fixed = (
        (unquote_plus(pair.partition("=")[0]), Template.parse(pair)) for pair in query.split("&") if pair
    )
    return PathKey(Template.parse(path if path.startswith("/") else f"/{path}"), tuple(fixed))


def check_segment(argument: str, encoded: str, slashes: bool) -> None:
    """`slashes` is false where an encoded slash is known to be read as a real one."""
    text = unquote(encoded)
    if _LEAVES_ROUTE.search(text):
        problem = 'cannot be empty, or hold a "." or ".." segment'
    elif not slashes and "/" in text:
        problem = 'cannot hold "/" in this API'
    else:
        return
    raise ToolError("invalid_arguments", f"{argument}: a path value {problem}: it would name another route.")
