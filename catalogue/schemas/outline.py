"""Draws a part of a schema at one level of detail, giving up as soon as it outgrows its room."""

import re
from itertools import islice
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.brief import sketch
from rushlight.catalogue.schemas.flatten import Flat
from rushlight.catalogue.schemas.pointers import Part, Parts
from rushlight.catalogue.schemas.structure import UNIONS
from rushlight.catalogue.schemas.truncate import abridged, fitted
from rushlight.catalogue.text import json_size

_Value = TypeVar("_Value")

NAME_BYTES = 120
SMALL_BYTES = 110
"""A part this small costs little more than the reference that would stand for it."""

_FILE_NOTE = "A file: pass its text or a data: URL."
"""How a file argument's description begins. Nothing else tells it from a text, so this much always stays."""


class Detail(Struct, frozen=True):
    """The limits on one attempt at an outline. `details.LADDER` lists them, the most generous first."""

    reach: int
    """Objects are opened behind at most this many optional properties."""
    notes: tuple[int, ...]
    """Bytes of description, by the number of optional properties on the way. None past the end."""
    values: int = 300
    """Bytes of an enum, pattern or default."""
    sketch: int = 110
    """Characters for the keys of an object that is not opened."""
    width: int = 50
    """Members of an object or a union."""
    depth: int = 12
    keywords: int = 50
    small_print: bool = False


class Place(Struct, frozen=True):
    """How far into the schema an outline has gone, which decides how much it shows there."""

    depth: int = 0
    optional: int = 0
    """How many optional properties lie on the way here."""
    inside: tuple[int, ...] = ()
    """The objects being drawn, to tell a cycle by."""
    name: str = ""
    shared: JsonObject | None = None
    """In an alternative, the properties that are drawn beside its union, and need not be again."""

    def deeper(self, name: str | None = None, *, optional: bool = False) -> "Place":
        if name is None:
            return Place(self.depth + 1, self.optional + optional, self.inside, self.name, self.shared)
        return Place(self.depth + 1, self.optional + optional, self.inside, name)


class NoRoom(Exception):
    """The outline has outgrown its bytes. Try again with less detail."""


class Outline:
    """Good for one attempt: each method spends from `room`, in bytes, and raises `NoRoom` past it."""

    def __init__(self, name: str, parts: Parts, detail: Detail, room: int) -> None:
        self._name = name
        self._parts = parts
        self._detail = detail
        self._room = room
        self.shortened = False
        """Whether more than small print was left out."""

    def schema(self, part: Part, place: Place, start: int = 0) -> Any:
        if isinstance(part.value, bool):
            return part.value
        flat = self._parts.flatten(part.value)
        self._spend(2)
        if place.depth and self._is_folded(flat, place):
            return self._folded(part, flat, place)
        if flat.properties:
            place = replace(place, inside=(*place.inside, id(flat.keywords["properties"])))
        keywords = [keyword for keyword in flat.keywords if keyword not in ("description", "title")]
        end = start + self._detail.keywords
        drawn: JsonObject = {}
        for keyword in keywords[start:end]:
            if not place.depth or self._detail.small_print or not _is_small_print(keyword, flat):
                self._spend(len(keyword) + 4)
                drawn[keyword] = self._keyword(part, keyword, place)
        if end < len(keywords):
            drawn |= self._reference(part.pointer, end)
        return drawn | self._note(flat, place) if place.depth else drawn

    def fields(self, schema: Part, place: Place, start: int = 0) -> JsonObject:
        flat = self._parts.flatten(schema.value)
        end = start + self._detail.width
        drawn: JsonObject = {}
        for position, name in enumerate(islice(flat.properties, start, end), start):
            if place.shared and name in place.shared and flat.properties[name] in ({}, place.shared[name]):
                continue
            # A request's body is what the call is about, even where the document forgets to require it.
            optional = name not in flat.required and (schema.pointer, name) != ("", "body")
            inside = self.schema(self._parts.field(schema, name), place.deeper(name, optional=optional))
            label = self._label(name, position)
            if label != name:
                whole_name = self._parts.member(self._parts.keyword(schema, "names"), position)
                inside = {"name": self._reference(whole_name.pointer), "schema": inside}
            drawn[label] = inside
        if (left := len(flat.properties) - end) > 0:
            rest = self._reference(self._parts.keyword(schema, "properties").pointer, end)
            if room := 10 * self._detail.values:
                rest["names"] = self._spent(fitted(" ".join(islice(flat.properties, end, end + room)), room))
            drawn[f"…{left} more"] = rest
        return drawn

    def members(self, holder: Part, place: Place, start: int = 0) -> Any:
        """The schemas of a union, or of any other keyword that holds several."""
        end = start + self._detail.width
        rest = [self._reference(holder.pointer, end)] if end < len(holder.value) else []
        keys = range(len(holder.value)) if isinstance(holder.value, list) else holder.value
        drawn = {
            self._label(str(key), position): self._any(self._parts.member(holder, key), place.deeper())
            for position, key in enumerate(islice(keys, start, end), start)
        }
        if isinstance(holder.value, list):
            return [*drawn.values(), *rest]
        return drawn | {"…more": rest[0]} if rest else drawn

    def values(self, part: Part, room: int, start: int = 0) -> list[Any]:
        """As much of a plain list as fits in `room`."""
        drawn: list[Any] = []
        for position in range(start, len(part.value)):
            room -= json_size(part.value[position]) + 1
            if room < 0:
                if not drawn:
                    drawn.append(self._reference(self._parts.member(part, position).pointer))
                if (end := start + len(drawn)) < len(part.value):
                    drawn.append(self._reference(part.pointer, end))
                break
            drawn.append(self._spent(part.value[position]))
        return drawn

    def _keyword(self, schema: Part, keyword: str, place: Place) -> Any:
        if keyword == "properties":
            return self.fields(schema, place)
        part = self._parts.keyword(schema, keyword)
        if keyword == "required" and isinstance(part.value, list):
            return self.values(part, 40 * self._detail.width)
        if part.is_schema or part.holds_schemas:
            shared = self._parts.flatten(schema.value).properties if keyword in UNIONS else None
            place = place if shared is place.shared else replace(place, shared=shared)
        return self._any(part, place.deeper() if part.is_schema else place)

    def _any(self, part: Part, place: Place) -> Any:
        room = max(self._detail.values, 40)
        if part.is_schema:
            return self.schema(part, place)
        if part.holds_schemas and isinstance(part.value, list | dict):
            return self.members(part, place)
        if isinstance(part.value, list):
            return self.values(part, room * (1 if place.optional else 2))
        return self._spent(part.value) if json_size(part.value) <= room else self._reference(part.pointer)

    def _is_folded(self, flat: Flat, place: Place) -> bool:
        if place.depth > self._detail.depth:
            return True
        if flat.properties and id(flat.keywords["properties"]) in place.inside:
            return True
        if place.optional <= self._detail.reach:
            return False
        if "items" in flat.keywords:
            flat = self._parts.flatten(flat.keywords["items"])
        branches = flat.branches
        return bool(flat.properties) or len(branches) > 4 or any(map(self._is_structured, branches))

    def _is_structured(self, schema: Any) -> bool:
        flat = self._parts.flatten(schema)
        return bool(flat.properties or flat.branches) or "items" in flat.keywords

    def _folded(self, part: Part, flat: Flat, place: Place) -> JsonObject:
        whole = self._if_small(part, flat, place)
        if whole is None:
            whole = self._reference(self._parts.home(part))
            if keys := sketch(self._parts.flatten, part.value, self._detail.sketch):
                whole |= self._spent({"shape": keys})
            elif "items" in flat.keywords:
                whole |= self._spent({"type": "array"})
        return whole | self._note(flat, place)

    def _if_small(self, part: Part, flat: Flat, place: Place) -> JsonObject | None:
        if self._detail.reach == _SMALL.reach or place.depth > self._detail.depth:
            return None
        if len(flat.properties) > 4:  # A quicker way to the same answer.
            return None
        small = Outline(self._name, self._parts, _SMALL, SMALL_BYTES)
        try:
            drawn: JsonObject = small.schema(part, Place(depth=1))
        except NoRoom:
            return None
        self.shortened |= small.shortened
        return self._spent(drawn)

    def _note(self, flat: Flat, place: Place) -> JsonObject:
        text = flat.keywords.get("description") or _telling_title(flat)
        if not text or _letters(text[:200]) == _letters(place.name):
            return {}
        if place.optional >= len(self._detail.notes):
            self.shortened = True
            return self._spent({"description": _FILE_NOTE}) if text.startswith(_FILE_NOTE) else {}
        note, is_whole = abridged(text, self._detail.notes[place.optional])
        self.shortened |= not is_whole
        return self._spent({"description": note}) if note else {}

    def _label(self, name: str, position: int) -> str:
        label = fitted(name, NAME_BYTES)
        self._spend(len(label) + 4)
        return name if label == name else f"{label}{position}"

    def _reference(self, pointer: str, start: int = 0) -> JsonObject:
        self.shortened = True
        return self._spent(reference(self._name, pointer, start))

    def _spent(self, value: _Value) -> _Value:
        self._spend(json_size(value) - 1)
        return value

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise NoRoom


_SMALL = Detail(reach=99, notes=())


def reference(name: str, pointer: str, start: int = 0) -> JsonObject:
    """Stands for a part that was left out. `get_tool_details` takes its `$ref` as a name."""
    return {"$ref": f"{name}#{pointer or '/'}{f'?from={start}' if start else ''}"}


def _is_small_print(keyword: str, flat: Flat) -> bool:
    """What an ordinary call gets right without being told."""
    value = flat.keywords[keyword]
    if keyword in ("maxLength", "maxItems", "maxProperties", "maximum", "minimum"):
        return isinstance(value, int | float) and abs(value) >= (250 if keyword == "maxLength" else 100_000)
    if keyword == "format":
        # On a string, as in protobuf's JSON, it is all that says the text must be a number.
        return value in ("int32", "int64", "float", "double") and flat.keywords.get("type") != "string"
    if keyword == "pattern":
        return "format" in flat.keywords
    if keyword == "type":
        return (
            "enum" in flat.keywords
            or "const" in flat.keywords
            or (value == "object" and bool(flat.properties))
        )
    return keyword == "uniqueItems" or (keyword == "additionalProperties" and value is False)


def _telling_title(flat: Flat) -> str:
    """Generators make titles of identifiers, which say nothing."""
    title: str = flat.keywords.get("title", "")
    return title if " " in title else ""


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower()).removeprefix("the")
