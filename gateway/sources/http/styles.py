"""OpenAPI's parameter styles: a JSON value as it is written in a path, query, header or form."""

import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from rushlight.catalogue.text import to_json
from rushlight.gateway.sources.numbers import whole_if_integral

Escape = Callable[[str], str]

DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_UNRESERVED = re.compile(r"[A-Za-z0-9_.~-]*")
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


def escape(text: str) -> str:
    """Percent-encodes all but the unreserved characters, so a slash too."""
    return text if _UNRESERVED.fullmatch(text) else quote(text, safe="")


def escape_lightly(text: str) -> str:
    """For `allowReserved`. `&`, `;` and `#` would still end the value, and `+` would become a space."""
    return quote(_LONE_PERCENT.sub("%25", text), safe="%:/?@!$'()*,=[]")


def scalar(value: Any) -> str:
    """Whatever has no style of its own, such as a list in a list, is written as JSON."""
    if isinstance(value, str):
        return value
    return to_json(whole_if_integral(value))


def joined(name: str, value: Any, style: str, explode: bool, encode: Escape) -> str:
    """One string, as in a path or header."""
    if style == "simple" and isinstance(value, str):
        return encode(value)
    if style == "label":
        return "." + ("." if explode else ",").join(_items(value, explode, encode))
    if style == "matrix":
        found = pairs(name, value, "form", explode, encode)
        return "".join(f";{encode(key)}={text}" if text else f";{encode(key)}" for key, text in found)
    return _delimiter(style, encode).join(_items(value, explode, encode))


def pairs(name: str, value: Any, style: str, explode: bool, encode: Escape) -> list[tuple[str, str]]:
    """Keys as they are, with encoded values, as in a query or form. Null and empty ones give none."""
    if not isinstance(value, list | dict):
        return [] if value is None else [(name, encode(scalar(value)))]
    if style == "deepObject":
        return [(key, encode(text)) for key, text in _bracketed(name.removesuffix("[]"), value)]
    if not explode:
        items = _items(value, explode, encode)
        return [(name, _delimiter(style, encode).join(items))] if items else []
    members = value.items() if isinstance(value, dict) else [(name, value)]
    return [
        (key, encode(scalar(item)))
        for key, member in members
        for item in (member if isinstance(member, list) else [member])
        if item is not None
    ]


def query_string(encoded_pairs: list[tuple[str, str]]) -> str:
    """Without the `?`. Keys are escaped here, and values must be already."""
    # OData's `$filter` stays readable: not every server decodes a key.
    return "&".join([f"{escape(key).replace('%24', '$')}={text}" for key, text in encoded_pairs])


def _delimiter(style: str, encode: Escape) -> str:
    return encode(DELIMITERS[style]) if style in DELIMITERS else ","


def _items(value: Any, explode: bool, encode: Escape) -> list[str]:
    if isinstance(value, dict):
        between = "=" if explode else ","
        return [
            encode(key) + between + encode(scalar(item)) for key, item in value.items() if item is not None
        ]
    return [
        encode(scalar(item)) for item in (value if isinstance(value, list) else [value]) if item is not None
    ]


def _bracketed(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """`tags[]=a` and `items[0][price]=5`: OpenAPI leaves nesting open, and this is what Stripe reads."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _bracketed(f"{key}[{name}]", member)
    elif isinstance(value, list):
        nested = any(isinstance(item, list | dict) for item in value)
        for index, item in enumerate(value):
            yield from _bracketed(f"{key}[{index if nested else ''}]", item)
    elif value is not None:
        yield key, scalar(value)
