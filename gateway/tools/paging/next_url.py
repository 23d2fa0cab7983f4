"""A next URL is never fetched, since it may name another host or path. Its query is applied to our call."""

import re
from collections.abc import Collection, Mapping
from urllib.parse import parse_qs

from rushlight.gateway.system.masking import MASK
from rushlight.gateway.tools.paging.envelope import Path
from rushlight.gateway.tools.paging.parameters import Parameter, Parameters, Position

_URL = re.compile(r"https?://|[\w./-]*\?[^=]+=", re.I)
_BRACKETED = re.compile(r"[^\[\]]+")


def is_url(value: object) -> bool:
    """Whole or relative. A token in base64 may begin with a slash, so a relative one needs a query."""
    return isinstance(value, str) and bool(_URL.match(value))


def applied(
    url: str,
    position: Position,
    known: Mapping[Path, Parameter],
    parameters: Parameters,
    settled: Collection[str],
) -> Position:
    """`settled` has the names, in lower case, that no URL may change."""
    paging = [*parameters.moving, *filter(None, [parameters.size])]
    moved = Position(position.arguments)
    for parameter in parameters.moving:  # The URL alone says where the page starts.
        moved = parameter.moved(moved, None)
    # The members of an object may be written as `page[size]`, or as `size` alone.
    by_name = {one.path[-1].lower(): one for one in paging if one.path[0] != "body"}
    by_name |= {f"{path[0]}[{path[1]}]".lower(): one for path, one in known.items() if len(path) == 2}
    by_name |= {path[0].lower().removesuffix("__query"): one for path, one in known.items() if len(path) == 1}
    objects = [
        value for key, value in position.arguments.items() if isinstance(value, dict) and key != "body"
    ]
    carried: dict[str, str] = {}
    for name, values in parse_qs(url.partition("#")[0].partition("?")[2]).items():
        stem = next(iter(_BRACKETED.findall(name)), name).lower()
        found = known.get((name,)) or by_name.get(name.lower())
        if name.lower() in settled or stem == "body" or MASK in values[-1]:
            continue
        if found is None:
            if stem not in by_name and not any(name in one for one in objects):
                carried[name] = values[-1]
        elif found in paging or _is_changed(found, position, values):
            moved = found.moved(moved, values[-1])
    return Position(moved.arguments, carried)


def _is_changed(parameter: Parameter, position: Position, values: list[str]) -> bool:
    """A filter is only echoed, and stays as it was given. Text or a whole number may be a cursor."""
    given = parameter.read(position)
    if given is None:
        return len(values) == 1 and parameter.allows("string", "integer", "boolean")
    return type(given) in (str, int) and str(given) != values[-1]
