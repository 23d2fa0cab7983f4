"""Where each reference in a schema leads: by pointer, anchor or `$id`, and never out of the schema."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import urljoin

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import SCHEMA_LISTS, SCHEMA_MAPS, SCHEMA_VALUES, mapping, resolve

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
UNEVALUATED = frozenset({"unevaluatedProperties", "unevaluatedItems"})
"""These keywords depend on what the schemas beside them have matched, through references too."""
_BASE = "https://schema.invalid/"  # Only so that relative names can be joined.
_MAPS = SCHEMA_MAPS | {"$defs", "definitions"}


def subschemas(keyword: str, value: Any) -> Iterator[JsonObject]:
    """The schemas directly under a keyword, other than `true` and `false`."""
    if keyword in _MAPS:
        members = list(mapping(value).values())
    elif isinstance(value, list):
        members = value if keyword in SCHEMA_LISTS else []
    else:
        members = [value] if keyword in SCHEMA_VALUES else []
    return (member for member in members if isinstance(member, dict))


class References:
    """A dynamic reference leads to the root's anchor of that name if there is one, or else to the nearest."""

    def __init__(self, root: JsonObject) -> None:
        self._root = root

    def target(self, holder: JsonObject, keyword: str) -> JsonObject | bool | None:
        """What `holder[keyword]` names, or None."""
        if not isinstance(reference := holder[keyword], str):
            return None
        bases, named = self._index
        top = bases[id(self._root)]
        address, _, fragment = reference.partition("#")
        address = _joined(bases.get(id(holder), top), address)
        if fragment and not fragment.startswith("/"):
            outermost = named.get(f"{top}#{fragment}") if keyword == "$dynamicRef" else None
            return outermost or named.get(f"{address}#{fragment}")
        if keyword == "$recursiveRef" and self._root.get("$recursiveAnchor"):
            return self._root
        found = resolve(named[address], f"#{fragment}") if address in named else None
        # Generators leave an `$id` on a part whose pointers still start from the root.
        return resolve(self._root, reference) if found is None else found

    @cached_property
    def _index(self) -> tuple[dict[int, str], dict[str, JsonObject]]:
        """The base address of each schema, and the schema of each address."""
        bases: dict[int, str] = {}
        named: dict[str, JsonObject] = {}
        pending = [(self._root, _BASE)]
        for schema, base in pending:
            if id(schema) in bases:
                continue
            anchors = [schema.get("$anchor"), schema.get("$dynamicAnchor")]
            if isinstance(name := schema.get("$id", schema.get("id")), str):
                address, _, anchor = name.partition("#")
                base = _joined(base, address)
                anchors.append(anchor)
            bases[id(schema)] = base
            named.setdefault(base, schema)
            named |= {f"{base}#{anchor}": schema for anchor in anchors if anchor}
            for keyword, value in schema.items():
                if isinstance(value, dict | list):
                    pending += ((inner, base) for inner in subschemas(keyword, value))
        return bases, named


def _joined(base: str, address: str) -> str:
    with suppress(ValueError):
        return urljoin(base, address) if address else base
    return address
