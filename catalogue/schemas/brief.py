"""A schema in one line: an operation's signature, or the shape of what it returns."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.field_order import has_identity, is_minor, label_among, most_wanted_first
from rushlight.catalogue.schemas.flatten import Flat, Flattener
from rushlight.catalogue.schemas.structure import sequence, type_names
from rushlight.catalogue.schemas.truncate import fitted
from rushlight.catalogue.text import json_size, to_json

SIGNATURE_BYTES = 420
_MAX_FIELDS = 500  # Of one object. No more are looked at.
_FEW_FIELDS = 8
_WORTH_OPENING = 24  # Bytes, in which a nested object can show a few fields.
_DEPTH = 4
_SKETCH_DEPTH = 6
_SKETCH_MISSES = 3  # Fields that did not fit. Trying them all, at each level, would take too long.


def signature(name: str, schema: JsonObject) -> str:
    """Such as `shop_pay(id: string, body: {amount: integer, note?: string})`."""
    flatten = Flattener(schema)
    parameters = " ".join(_parameters(flatten, flatten(schema), nested=False).split())
    return fitted(f"{name}({parameters})", SIGNATURE_BYTES)


def shape(schema: JsonObject, max_bytes: int) -> str:
    """Such as `{total,items[{id,name,owner{login},…}]}`: the keys that a selection can name."""
    flatten = Flattener(schema)
    text = _shape(flatten, schema, max_bytes, _DEPTH) or "|".join(type_names(flatten(schema).keywords))
    return fitted(text, max_bytes)


def sketch(flatten: Flattener, schema: Any, room: int, depth: int = _SKETCH_DEPTH) -> str:
    """Such as `[string|{id,name?}]`: all the keys of an input, or else its required ones, or else nothing."""
    flat = flatten(schema)
    if depth <= 0 or len(flat.branches) > 4:
        return ""
    if flat.properties:
        text = _object_sketch(flatten, flat, room, depth)
    elif "items" in flat.keywords:
        text = (inside := sketch(flatten, flat.keywords["items"], room - 2, depth - 1)) and f"[{inside}]"
    elif flat.branches:
        kinds = [sketch(flatten, branch, room, depth - 2) for branch in flat.branches]
        text = "|".join(dict.fromkeys(kinds)) if all(kinds) else ""
    elif values := sequence(flat.keywords.get("enum")):
        text = "|".join(f"'{v}'" if isinstance(v, str) else to_json(v) for v in values[:room])
    else:
        text = "|".join(type_names(flat.keywords)) or "any"
    return text if len(text) <= room else ""


def _object_sketch(flatten: Flattener, flat: Flat, room: int, depth: int) -> str:
    shown = {name: name + "?" * (name not in flat.required) for name in islice(flat.properties, max(room, 0))}
    if len(",".join(shown.values())) + 2 > room:
        shown = {name: name for name in shown if name in flat.required}
    if not shown:
        return ""
    rest = ",…" * (len(shown) < len(flat.properties))
    room -= len(",".join(shown.values()) + rest) + 2
    misses = 0
    for name in shown:
        if room < 10 or misses == _SKETCH_MISSES:
            break
        field = flatten(schema := flat.properties[name])
        is_telling = (
            field.properties or field.branches or not field.keywords.keys().isdisjoint(("items", "enum"))
        )
        if is_telling and (inside := sketch(flatten, schema, room - 1, depth - 1)):
            shown[name] += f":{inside}"
            room -= len(inside) + 1
        elif is_telling:
            misses += 1
    return "{" + ",".join(shown.values()) + rest + "}"


def merged_fields(flatten: Flattener, flat: Flat) -> JsonObject:
    """Its own properties, then those of its first alternatives."""
    fields = dict(islice(flat.properties.items(), _MAX_FIELDS))
    for branch in flat.branches[:3]:
        fields |= {name: schema for name, schema in flatten(branch).properties.items() if name not in fields}
    return fields


def joined(parts: Iterable[str], is_cut: bool) -> str:
    """With commas. It ends in an ellipsis, but for closing brackets, if anything in it is left out."""
    text = ",".join(parts)
    if is_cut or ("…" in text and not text.rstrip("]}").endswith("…")):
        return f"{text},…" if text else "…"
    return text


def width(text: str) -> int:
    """The bytes that `text` takes in a line, with its comma."""
    return json_size(text.encode(errors="replace").decode()) - 1


def _parameters(flatten: Flattener, flat: Flat, *, nested: bool) -> str:
    fields = merged_fields(flatten, flat)
    shown = [
        f"{name}{'' if name in flat.required else '?'}: "
        + _kind(flatten, flatten(schema), expand=name == "body" and not nested)
        for name, schema in islice(fields.items(), 8 if nested else 30)
    ]
    return ", ".join(shown + ["…"] * (len(shown) < len(fields)))


def _kind(flatten: Flattener, flat: Flat, *, expand: bool) -> str:
    if expand and (inside := _parameters(flatten, flat, nested=True)):
        return f"{{{inside}}}"
    if "enum" in flat.keywords and (values := sketch(flatten, flat.keywords, 40)):
        return values
    alternatives = [flat, *map(flatten, flat.branches[:8])]
    types = dict.fromkeys(name for each in alternatives for name in type_names(each.keywords))
    return "|".join(types) or ("object" if flat.properties else "enum" if "enum" in flat.keywords else "any")


def _shape(flatten: Flattener, schema: Any, room: int, depth: int) -> str:
    """Empty for a scalar."""
    flat = flatten(schema)
    if depth == 0:
        return "…" if flat.properties or "items" in flat.keywords else ""
    if "items" in flat.keywords:
        return f"[{_shape(flatten, flat.keywords['items'], room - 2, depth - 1)}]"
    if fields := merged_fields(flatten, flat):
        return _object_shape(flatten, fields, room, depth)
    if values := _shape(flatten, flat.keywords.get("additionalProperties"), room - 4, depth - 1):
        return f"{{*:{values}}}"
    return _shape(flatten, flat.branches[0], room, depth - 1) if flat.branches else ""


def _object_shape(flatten: Flattener, fields: JsonObject, room: int, depth: int) -> str:
    room -= len("{…}".encode())
    order = most_wanted_first(fields)
    is_thing = has_identity(fields)
    if is_thing and len(fields) > _FEW_FIELDS:
        order = [name for name in order if not is_minor(name)]
    # An envelope is mostly about the rows that it holds.
    rows = [] if is_thing else [name for name in order if _holds_rows(flatten, fields[name])][:2]
    kept_for_rows = room * 2 // 3 if rows else 0
    shown: dict[str, str] = {}
    for name in dict.fromkeys([*rows, *order]):
        closed = _closed(flatten, fields[name])
        if width(name + closed) > room - (0 if name in rows else kept_for_rows):
            break
        shown[name] = closed
        room -= width(name + closed)
    partial = {
        name for name in shown if shown[name].strip("[]{}") != ",".join(_inner_fields(flatten, fields[name]))
    }
    nested = [name for name in rows or shown if name in partial]
    if is_thing:  # Of another thing that it refers to, the label is enough.
        nested = [name for name in nested if "{}" in shown[name]]
    for position, name in enumerate(nested):
        share = room // (len(nested) - position) + width(shown[name])
        if share >= _WORTH_OPENING and (inside := _shape(flatten, fields[name], share - 1, depth - 1)):
            room -= width(inside) - width(shown[name])
            shown[name] = inside
            partial.remove(name)
    is_cut = bool(partial) or len(shown) < len(fields)
    # Rows go last, where their own ellipsis ends the line.
    return "{" + joined((name + shown[name] for name in sorted(shown, key=rows.__contains__)), is_cut) + "}"


def _inner_fields(flatten: Flattener, schema: Any) -> JsonObject:
    """Of an object, or of a list's items. Empty if it may be a string, as an id that can be expanded is."""
    flat = flatten(schema)
    flat = flatten(flat.keywords["items"]) if "items" in flat.keywords else flat
    is_text = any("string" in type_names(flatten(branch).keywords) for branch in flat.branches[:3])
    return {} if is_text else merged_fields(flatten, flat)


def _holds_rows(flatten: Flattener, schema: Any) -> bool:
    return "items" in flatten(schema).keywords and bool(_inner_fields(flatten, schema))


def _closed(flatten: Flattener, schema: Any) -> str:
    """What follows a field's name where there is no room for its insides: `[]`, `{}` or `[{name}]`."""
    keywords, fields = flatten(schema).keywords, _inner_fields(flatten, schema)
    if "items" in flatten(keywords.get("items")).keywords:
        return "[[…]]"
    text = f"{{{label_among(fields) or ''}}}" if fields or "object" in type_names(keywords) else ""
    return f"[{text}]" if "items" in keywords else text
