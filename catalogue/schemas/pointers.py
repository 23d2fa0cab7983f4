"""Names for the parts of a schema: the text after `#` in `shop_createOrder#/body/lines/items`.

A pointer walks the flattened schema. A step is a property's name, or else a keyword, which `~` marks where
a property has the same name. `~7` is the member at that position. `?from=40` starts part-way through.
"""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

from msgspec import Struct

from rushlight.catalogue.schemas.flatten import Flat, Flattener
from rushlight.catalogue.schemas.structure import (
    SCHEMA_LISTS,
    SCHEMA_MAPS,
    SCHEMA_VALUES,
    mapping,
    reference_steps,
    resolve,
)

READABLE_BYTES = 120
"""Past this length a pointer goes on by position, so that one always fits in a reply."""
READABLE_STEPS = 3
"""Past this many, a pointer starts again from a definition, so that a cycle has an end."""

_RESERVED = re.compile(r'[\x00-\x20"#%/?\\~]')
_POSITION = re.compile(r"~[0-9]{1,9}")
_POINTER = re.compile(r"(?P<path>[^?]*)(?:\?from=(?P<start>[0-9]{1,9}))?")
_DEFINITIONS = ("$defs", "definitions")


class Part(Struct, frozen=True):
    """A value with the pointer to it: a schema, a list or map of schemas, or else plain data."""

    value: Any
    pointer: str
    is_schema: bool = False
    holds_schemas: bool = False


class Parts:
    """The parts of one schema, and the pointers that lead to them."""

    def __init__(self, flatten: Flattener, description: str) -> None:
        self.flatten = flatten
        self.root = Part(flatten.root, "", is_schema=True)
        self.description = Part(description, "/~about")

    def home(self, schema: Part) -> str:
        """The pointer that the insides of `schema` are named from: its definition's, if that is better."""
        reference = self.flatten(schema.value).reference
        pointer = None if reference is None else self._definition(reference)
        if pointer is not None and (len(pointer) < len(schema.pointer) or _is_long(schema)):
            return pointer
        return schema.pointer

    def keyword(self, schema: Part, keyword: str) -> Part:
        if keyword in ("description", "default"):  # These may stand beside a reference.
            return self._keyword(schema, keyword)
        if keyword not in ("properties", "names"):
            schema = self._giver(schema, lambda flat: flat.keywords.get(keyword))
        return self._keyword(Part(schema.value, self.home(schema)), keyword)

    def field(self, schema: Part, name: str) -> Part:
        schema = self._giver(schema, lambda flat: flat.properties.get(name))
        flat, home = self.flatten(schema.value), self.home(schema)
        pointer = _named(home, name) or f"{home}/~{list(flat.properties).index(name)}"
        return Part(flat.properties[name], pointer, is_schema=True)

    def member(self, holder: Part, key: str | int) -> Part:
        if isinstance(key, int):
            pointer = f"{holder.pointer}/{key}"
        else:
            pointer = _named(holder.pointer, key) or f"{holder.pointer}/~{list(holder.value).index(key)}"
        value = holder.value[key]
        return Part(value, pointer, is_schema=holder.holds_schemas and not isinstance(value, list))

    def find(self, pointer: str) -> tuple[Part, Part | None, int]:
        """The part, its schema if it is a `properties`, and where to start. Raises `LookupError`."""
        if not (parsed := _POINTER.fullmatch(pointer)):
            raise LookupError(self.root)
        part, owner = self.root, None
        for step in filter(None, parsed["path"].split("/")):
            try:
                child = self._step(part, step)
            except (LookupError, ValueError):
                raise LookupError(part) from None
            is_properties = part.is_schema and child.value is self.flatten(part.value).properties
            part, owner = child, part if is_properties else None
        return part, owner, int(parsed["start"] or 0)

    def _definition(self, reference: str) -> str | None:
        match reference_steps(reference):
            case []:
                return ""
            case [index, name] if index in _DEFINITIONS:
                definitions = self._keyword(self.root, index)
                return _named(definitions.pointer, name) or self.member(definitions, name).pointer
        return None

    def _giver(self, schema: Part, inside: Callable[[Flat], Any]) -> Part:
        """A schema that extends definitions has no one home, so each of its insides has its giver's."""
        flat = self.flatten(schema.value)
        if flat.reference is None and _is_long(schema) and isinstance(wanted := inside(flat), dict | list):
            for reference in flat.references:
                target = resolve(self.flatten.root, reference)
                pointer = self._definition(reference)
                if pointer is not None and inside(self.flatten(target)) is wanted:
                    return Part(target, pointer, is_schema=True)
        return schema

    def _step(self, part: Part, step: str) -> Part:
        name = "" if step == "~" else unquote(step)
        if part is self.root and step == "~about":
            return self.description
        if part.is_schema:
            properties = self.flatten(part.value).properties
            if _POSITION.fullmatch(step):
                return self.field(part, list(properties)[int(step[1:])])
            if name in properties and (step == "~" or not step.startswith("~")):
                return self.field(part, name)
            return self.keyword(part, step.removeprefix("~"))
        if isinstance(part.value, list):
            return self.member(part, int(step))
        if _POSITION.fullmatch(step):
            name = list(mapping(part.value))[int(step[1:])]
        if name not in mapping(part.value):
            raise LookupError(name)
        return self.member(part, name)

    def _keyword(self, schema: Part, keyword: str) -> Part:
        flat = self.flatten(schema.value)
        pointer = f"{schema.pointer}/{'~' * (keyword in flat.properties)}{keyword}"
        if keyword in _DEFINITIONS:
            return Part(mapping(schema.value)[keyword], pointer, holds_schemas=True)
        value = _value(flat, keyword)
        if keyword in (SCHEMA_LISTS if isinstance(value, list) else SCHEMA_MAPS):
            return Part(value, pointer, holds_schemas=True)
        return Part(value, pointer, is_schema=keyword in SCHEMA_VALUES)


def _is_long(part: Part) -> bool:
    return part.pointer.count("/") > READABLE_STEPS


def _value(flat: Flat, keyword: str) -> Any:
    if keyword == "names":
        return list(flat.properties)
    return flat.properties if keyword == "properties" else flat.keywords[keyword]


def _named(pointer: str, name: str) -> str | None:
    if len(name) > READABLE_BYTES:
        return None
    step = _RESERVED.sub(lambda match: quote(match[0], safe="").replace("~", "%7E"), name) or "~"
    longer = f"{pointer}/{step}"
    return longer if len(longer.encode()) <= READABLE_BYTES else None
