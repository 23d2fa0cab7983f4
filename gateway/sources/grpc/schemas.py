"""A message's protojson form as a JSON Schema.

Protojson reads `orderId` and `order_id`, `"7"` and `7`, an enum's name and its number. Rules judge
arguments as they were written, so these schemas admit only the form that protojson writes.
"""

from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

from rushlight.catalogue.operation import JsonObject
from rushlight.gateway.sources.grpc.descriptors import Comments

_SIGNED, _UNSIGNED = "^(0|-?[1-9][0-9]{0,18})$", "^(0|[1-9][0-9]{0,19})$"
_INT32 = {"type": "integer", "minimum": -(2**31), "maximum": 2**31 - 1}
_UINT32 = {"type": "integer", "minimum": 0, "maximum": 2**32 - 1}
_SCALARS: dict[int, JsonObject] = {
    Field.CPPTYPE_INT32: _INT32,
    Field.CPPTYPE_UINT32: _UINT32,
    Field.CPPTYPE_INT64: {"type": "string", "format": "int64", "pattern": _SIGNED},
    Field.CPPTYPE_UINT64: {"type": "string", "format": "uint64", "pattern": _UNSIGNED},
    Field.CPPTYPE_DOUBLE: {"type": "number"},
    Field.CPPTYPE_FLOAT: {"type": "number"},
    Field.CPPTYPE_BOOL: {"type": "boolean"},
    Field.CPPTYPE_STRING: {"type": "string"},
}
_MAP_KEYS: dict[int, JsonObject] = {
    Field.CPPTYPE_INT32: {"pattern": _SIGNED},
    Field.CPPTYPE_INT64: {"pattern": _SIGNED},
    Field.CPPTYPE_UINT32: {"pattern": _UNSIGNED},
    Field.CPPTYPE_UINT64: {"pattern": _UNSIGNED},
    Field.CPPTYPE_BOOL: {"enum": ["true", "false"]},
}
_WELL_KNOWN: dict[str, JsonObject] = {
    "google.protobuf.Timestamp": {"type": "string", "description": "In UTC, as 2030-01-31T09:00:00Z."},
    "google.protobuf.Duration": {"type": "string", "description": "Seconds, as 90s or 1.500s."},
    "google.protobuf.FieldMask": {"type": "string", "description": "Field paths, as name,address.postCode."},
    "google.protobuf.Struct": {"type": "object", "additionalProperties": True},
    "google.protobuf.ListValue": {"type": "array"},
    "google.protobuf.Value": {},
    "google.protobuf.Any": {
        "type": "object",
        "description": "A message's own fields, and its type as type.googleapis.com/FULL.NAME.",
        "properties": {"@type": {"type": "string"}},
        "required": ["@type"],
        "additionalProperties": True,
    },
}


def is_boxed(message: Any) -> bool:
    """Whether this message's JSON need not be an object, so that as a request it goes under `value`."""
    return (
        _is_wrapper(message) or _WELL_KNOWN.get(message.full_name, {"type": "object"}).get("type") != "object"
    )


def request_schema(message: Any, comments: Comments, *, shallow: bool = False) -> JsonObject:
    """`shallow` leaves nested messages undescribed, which is all that indexing needs."""
    schema = message_schema(message, comments, shallow=shallow)
    return _closed({"value": schema}) | {"required": ["value"]} if is_boxed(message) else schema


def message_schema(message: Any, comments: Comments, *, shallow: bool = False) -> JsonObject:
    """Nested messages go in `$defs`. Unlike `request_schema`, its root need not be an object."""
    return _Writer(comments, shallow).whole(message)


def _is_wrapper(message: Any) -> bool:
    return bool(message.file.name == "google/protobuf/wrappers.proto")


def _closed(properties: JsonObject) -> JsonObject:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _described(schema: JsonObject, *notes: str | None) -> JsonObject:
    text = "\n".join(filter(None, [*notes, schema.get("description")]))
    return schema | ({"description": text} if text else {})


class _Writer:
    def __init__(self, comments: Comments, shallow: bool) -> None:
        self._comments = comments
        self._shallow = shallow
        self._wanted: list[Any] = []

    def whole(self, message: Any) -> JsonObject:
        root = self._message(message)
        definitions: JsonObject = {}
        while self._wanted:
            if (wanted := self._wanted.pop()).full_name not in definitions:
                comment = self._comments.get(wanted.full_name)
                definitions[wanted.full_name] = _described(self._message(wanted), comment)
        return root | ({"$defs": definitions} if definitions else {})

    def _message(self, message: Any) -> JsonObject:
        if _is_wrapper(message):
            return self._value(message.fields_by_name["value"])
        if message.full_name in _WELL_KNOWN:
            return dict(_WELL_KNOWN[message.full_name])
        schema = _closed({field.json_name: self._field(field) for field in message.fields})
        if required := [field.json_name for field in message.fields if field.is_required]:
            schema["required"] = required
        for oneof in message.oneofs:
            names = [field.json_name for field in oneof.fields]
            for position, name in enumerate(names[1:], 1):
                rivals = {"not": {"enum": names[:position]}}
                schema.setdefault("dependentSchemas", {})[name] = {"propertyNames": rivals}
        return schema

    def _field(self, field: Any) -> JsonObject:
        schema: JsonObject
        if field.message_type and field.message_type.GetOptions().map_entry:
            key, value = (field.message_type.fields_by_name[name] for name in ("key", "value"))
            schema = {"type": "object", "additionalProperties": self._value(value)}
            if key.cpp_type in _MAP_KEYS:
                schema["propertyNames"] = _MAP_KEYS[key.cpp_type]
        elif field.is_repeated:
            schema = {"type": "array", "items": self._value(field)}
        else:
            schema = self._value(field)
        if field.GetOptions().deprecated:
            schema["deprecated"] = True
        choice = [each.json_name for each in field.containing_oneof.fields] if field.containing_oneof else []
        rule = f"Give at most one of {', '.join(choice)}." if len(choice) > 1 else None
        return _described(schema, self._comments.get(field.full_name), rule)

    def _value(self, field: Any) -> JsonObject:
        if message := field.message_type:
            if _is_wrapper(message) or message.full_name in _WELL_KNOWN:
                return self._message(message)
            if self._shallow:
                return {"type": "object"}
            self._wanted.append(message)
            return {"$ref": f"#/$defs/{message.full_name}"}
        if field.enum_type:
            return self._enum(field.enum_type)
        if field.type == Field.TYPE_BYTES:
            return {"type": "string", "contentEncoding": "base64"}
        return dict(_SCALARS[field.cpp_type])

    def _enum(self, enum: Any) -> JsonObject:
        if enum.full_name == "google.protobuf.NullValue":
            return {"type": "null"}
        names = list(dict.fromkeys(enum.values_by_number[value.number].name for value in enum.values))
        notes = (f"{n}: {note}" for n in names if (note := self._comments.get(f"{enum.full_name}.{n}")))
        return _described({"type": "string", "enum": names}, *notes)
