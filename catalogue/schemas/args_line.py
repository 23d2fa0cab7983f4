"""An operation's arguments in one line, from which an ordinary call can be written."""

import re
from dataclasses import dataclass
from typing import Any

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.brief import joined, merged_fields, width
from rushlight.catalogue.schemas.field_order import most_wanted_first
from rushlight.catalogue.schemas.flatten import Flat, Flattener
from rushlight.catalogue.schemas.structure import required_names, sequence, type_names
from rushlight.catalogue.schemas.truncate import fitted
from rushlight.catalogue.text import to_json

_TEXT = "str"
_CLOSED = "{…}"
_TYPES = {"string": _TEXT, "integer": "int", "number": "num", "boolean": "bool", "array": "[any]"}
_FORMATS = {"date-time": "datetime", "date": "date", "byte": "base64"}
_BARE_VALUE = re.compile(r"(?!(?:str|int|num|bool|any|true|false|null)$)[^\W\d][\w./+-]*")
# Documents seldom give `format: byte`. After an "or", it is only one of the things that may be passed.
_SAYS_BASE64 = re.compile(r"(?:(?!\bor\b)[^.]){0,60}base-?64[ -]encod(?!.*\bor\b)", re.IGNORECASE)
_DEPTH = 6
_ALTERNATIVES = 3
_ENUM_BYTES = 90
_OPTIONAL_OBJECT_BYTES = 60


def args_line(schema: JsonObject, max_bytes: int, file_hint: str) -> str:
    """Such as `shop,state?:open|paid,body:{sku,count?:int}`, with required arguments first.

    A string has no type after its name. It is a file if its description starts with `file_hint`.
    """
    writer = _Writer(Flattener(schema), file_hint)
    return fitted(writer.fields(writer.flatten(schema), max_bytes, _DEPTH), max_bytes)


@dataclass(frozen=True, slots=True)
class _Writer:
    flatten: Flattener
    file_hint: str

    def fields(self, flat: Flat, room: int, depth: int) -> str:
        """Room goes to required names, then their insides and the body's, then optional names and theirs."""
        fields = merged_fields(self.flatten, flat)
        required = dict.fromkeys(required_names(flat.keywords))
        body = ["body"] if depth == _DEPTH and "body" in fields else []
        leading = list(dict.fromkeys([*required, *body]))
        optional = [name for name in fields if name not in required and name not in body]
        shown: dict[str, str] = {}
        room -= len("…".encode())

        def show(name: str, inside: int) -> bool:
            nonlocal room
            kind = self._kind(fields.get(name), inside, depth - 1)
            text = name + "?" * (name not in required) + f":{kind}" * (kind != _TEXT)
            growth = width(text) - (width(shown[name]) if name in shown else 0)
            if fits := growth <= room:
                shown[name] = text
                room -= growth
            return fits

        if all(show(name, 0) for name in leading):
            closed = [name for name in leading if _CLOSED in shown[name]]
            for position, name in enumerate(closed):
                sharers = len(closed) - position + (bool(optional) and name not in body)
                show(name, room // sharers)
            current = [name for name in optional if not self.flatten(fields[name]).keywords.get("deprecated")]
            all(show(name, 0) for name in most_wanted_first(current))
            for name in optional:
                if _CLOSED in shown.get(name, ""):
                    show(name, min(room, _OPTIONAL_OBJECT_BYTES))
        order = [*required, *optional, *(name for name in body if name not in required)]
        # Alternatives beside its own fields say which of them go together, and that is not shown.
        is_cut = len(shown) < len(order) or bool(flat.branches)
        return joined((shown[name] for name in order if name in shown), is_cut)

    def _kind(self, schema: Any, room: int, depth: int) -> str:
        """An object is closed unless `room` allows more."""
        flat = self.flatten(schema)
        keywords = flat.keywords
        if depth <= 0:
            return _CLOSED if flat.properties else "…"
        if values := [keywords["const"]] if "const" in keywords else sequence(keywords.get("enum")):
            return _choices(values)
        if flat.properties:
            return "{" + self.fields(flat, room - 2, depth) + "}" if room > len(_CLOSED) + 2 else _CLOSED
        if str(keywords.get("description")).startswith(self.file_hint):
            return "[file(its text)]" if type_names(keywords) == ["array"] else "file(its text)"
        if "items" in keywords:
            return f"[{self._kind(keywords['items'], room - 2, depth - 1)}]"
        if flat.branches:
            return self._alternatives(flat.branches, room, depth)
        if isinstance(others := keywords.get("additionalProperties"), dict) and others:
            return f"{{*:{self._kind(others, room - 4, depth - 1)}}}"
        types = [name for name in type_names(keywords) if name != "null"]
        return "|".join(_text_kind(keywords) if t == "string" else _TYPES.get(t, t) for t in types) or "any"

    def _alternatives(self, branches: list[Any], room: int, depth: int) -> str:
        real = [branch for branch in branches if not _is_nothing(self.flatten(branch).keywords)] or branches
        first = real[:_ALTERNATIVES]
        sharers = max(1, sum(_CLOSED in self._kind(branch, 0, depth - 1) for branch in first))
        kinds = dict.fromkeys(self._kind(branch, room // sharers - 4, depth - 1) for branch in first)
        return "|".join([*kinds, *["…"] * (len(real) > len(first))])


def _is_nothing(keywords: JsonObject) -> bool:
    """Null, or the empty string by which a form unsets a field."""
    return type_names(keywords) == ["null"] or keywords.get("enum") == [""]


def _text_kind(keywords: JsonObject) -> str:
    if _SAYS_BASE64.match(keywords.get("description", "")[:200]):
        return "base64"
    return _FORMATS.get(str(keywords.get("format")), _TEXT)


def _choices(values: list[Any]) -> str:
    """A value has quotes where it could be taken for a number, a type or punctuation."""
    values = [value for value in values[:_ENUM_BYTES] if value is not None] or [None]
    shown: list[str] = []
    room = _ENUM_BYTES
    for value in values:
        if not isinstance(value, str):
            text = to_json(value)
        else:
            text = value if len(values) > 1 and _BARE_VALUE.fullmatch(value) else f"'{value}'"
        if (room := room - width(text)) < 0:
            return "|".join([*shown, "…"])
        shown.append(text)
    return "|".join(shown)
