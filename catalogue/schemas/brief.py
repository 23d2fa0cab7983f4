"""A schema in one line: an operation's signature, or the shape of what it returns."""

from itertools import islice
from typing import Any

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.flatten import Flat, Flattener
from rushlight.catalogue.schemas.structure import sequence, type_names
from rushlight.catalogue.schemas.truncate import fitted
from rushlight.catalogue.text import to_json

SIGNATURE_BYTES = 420
_LEADING = ("id", "name", "title", "status", "state")  # What a selection most often wants.
_DEPTH = 4
_SKETCH_DEPTH = 6
_SKETCH_MISSES = 3  # Fields that did not fit. Trying them all, at each level, would take too long.


def signature(name: str, schema: JsonObject) -> str:
    """Such as `shop_pay(id: string, body: {amount: integer, note?: string})`."""
    flatten = Flattener(schema)
    parameters = " ".join(_parameters(flatten, flatten(schema), nested=False).split())
    return fitted(f"{name}({parameters})", SIGNATURE_BYTES)


def shape(schema: JsonObject, max_bytes: int) -> str:
    """Such as `{total,items:[{id,name,…}]}`: the keys that a selection can name."""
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


def _fields(flatten: Flattener, flat: Flat) -> JsonObject:
    """Its own properties, then those of its first alternatives."""
    fields = dict(flat.properties)
    for branch in flat.branches[:3]:
        fields |= {name: schema for name, schema in flatten(branch).properties.items() if name not in fields}
    return fields


def _parameters(flatten: Flattener, flat: Flat, *, nested: bool) -> str:
    fields = _fields(flatten, flat)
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
        return ""
    if "items" in flat.keywords:
        return f"[{_shape(flatten, flat.keywords['items'], room - 2, depth - 1)}]"
    if fields := _fields(flatten, flat):
        return _object_shape(flatten, fields, room, depth)
    if values := _shape(flatten, flat.keywords.get("additionalProperties"), room - 4, depth - 1):
        return f"{{*:{values}}}"
    return _shape(flatten, flat.branches[0], room, depth - 1) if flat.branches else ""


def _object_shape(flatten: Flattener, fields: JsonObject, room: int, depth: int) -> str:
    shown: dict[str, str] = {}
    room -= len("{…}".encode())
    links_last = sorted(islice(fields, max(room, 0)), key=lambda name: name.endswith("_url"))
    for name in dict.fromkeys([*(name for name in _LEADING if name in fields), *links_last]):
        label = f"{name}:[]" if "items" in flatten(fields[name]).keywords else name
        if len(label.encode()) >= room:
            break
        shown[name] = label
        room -= len(label.encode()) + 1
    # What is left goes to the lists, which hold a reply's rows, or else to the objects.
    lists = [name for name in shown if _fields(flatten, flatten(flatten(fields[name]).keywords.get("items")))]
    nested = lists or [name for name in shown if _fields(flatten, flatten(fields[name]))]
    for position, name in enumerate(nested):
        if (share := room // (len(nested) - position)) >= 30 and (
            inside := _shape(flatten, fields[name], share - 1, depth - 1)
        ):
            shown[name] = f"{name}:{inside}"
            room -= len(inside.encode()) + 1
    return "{" + ",".join([*shown.values(), *["…"] * (len(shown) < len(fields))]) + "}"
