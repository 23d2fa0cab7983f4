"""An ASGI scope: its headers, and the keys by which the HTTP endpoint tells the server about a request."""

from collections.abc import Mapping, MutableMapping
from typing import Any

from starlette.datastructures import MutableHeaders

HEADERS = "rushlight.headers"
"""Its `first_headers`."""

ARGUMENTS = "rushlight.arguments"
"""The arguments of its `tools/call`, which the SDK's transport must not read."""

JSON_ONLY = "rushlight.json_only"
"""Present if the client gets only the final answer, and nothing that is sent before it."""


def first_headers(scope: Mapping[str, Any]) -> dict[str, str]:
    """The first value of each header, as Starlette gives it. That searches the list for each name."""
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in reversed(scope["headers"])}


def set_header(scope: MutableMapping[str, Any], headers: dict[str, str], name: str, value: str) -> None:
    """In both the scope and its `first_headers`."""
    headers[name] = MutableHeaders(scope=scope)[name] = value
