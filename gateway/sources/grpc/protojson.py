"""Arguments to a request's bytes, and a response's bytes to JSON."""

import base64
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError, EncodeError, Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.struct_pb2 import Struct

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.error_messages import Path, spelled
from rushlight.catalogue.text import clip, to_json
from rushlight.gateway.sources.base import Sent
from rushlight.gateway.sources.grpc.schemas import is_boxed
from rushlight.gateway.system.steps import at_once, join_steps

_FAULTS = (json_format.Error, DecodeError, EncodeError, TypeError, ValueError, OverflowError, KeyError)
_DOUBLE_DIGITS = 17  # Enough to spell any double, and what many programs print.
_STEP_VALUES = 1_000


def encode(descriptor: Any, arguments: JsonObject) -> bytes:
    """Raises `invalid_arguments`, also for a value that protojson would read but spell another way."""
    given, path = (arguments["value"], ("value",)) if is_boxed(descriptor) else (arguments, ())
    pool, message = descriptor.file.pool, GetMessageClass(descriptor)()
    try:
        json_format.ParseDict(_as_floats(given), message, descriptor_pool=pool)
        read = json_format.MessageToDict(
            message, always_print_fields_with_no_presence=True, descriptor_pool=pool
        )
        data = message.SerializeToString()
    except KeyError:
        raise ToolError("invalid_arguments", 'An Any of a well-known type needs the key "value".') from None
    except _FAULTS as error:
        raise ToolError("invalid_arguments", clip(str(error), 600)) from None
    if faults := list(islice(_respellings(given, read, path), 5)):
        raise ToolError("invalid_arguments", "; ".join(faults))
    return data


def as_sent(descriptor: Any, arguments: JsonObject) -> Sent:
    """A server cannot tell a field that was left out from one that is zero, unless it has presence."""

    def read() -> list[JsonObject]:
        try:
            message = GetMessageClass(descriptor).FromString(encode(descriptor, arguments))
        except ToolError:  # Nor will it be sent.
            return []
        pool = descriptor.file.pool
        return [
            json_format.MessageToDict(
                message, always_print_fields_with_no_presence=zeros, descriptor_pool=pool
            )
            for zeros in (False, True)
        ]

    return Sent(arguments, arguments, tuple if is_boxed(descriptor) else read)


def _as_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_floats, value))
    return float(value) if isinstance(value, Decimal) else value


def _is_kept(given: int | float | Decimal, read: int | float) -> bool:
    """A fraction is rounded to its field's type, but digits beyond a double's are not dropped in silence."""
    if isinstance(given, Decimal):
        return len(bytes(given.as_tuple().digits).rstrip(b"\0")) <= _DOUBLE_DIGITS and (
            read != 0 or given == 0
        )
    return isinstance(given, float) or abs(given) <= 2**53 or given in (read, Decimal(repr(float(read))))


def _respellings(given: Any, read: Any, path: Path) -> Iterator[str]:
    """Holds to one spelling what a schema cannot: times, base64, and all that is inside an `Any`."""
    if isinstance(given, dict) and isinstance(read, dict):
        for key, value in given.items():
            if key in read:
                yield from _respellings(value, read[key], (*path, key))
            else:
                yield f"{spelled((*path, key))}: write the field's JSON name, or leave it out"
    elif isinstance(given, list) and isinstance(read, list):
        for position, pair in enumerate(zip(given, read, strict=False)):
            yield from _respellings(*pair, (*path, position))
    elif {type(given), type(read)} <= {int, float, Decimal}:
        if not _is_kept(given, read):
            yield f"{spelled(path)}: this field cannot hold so many digits; the nearest is {to_json(read)}"
    elif given != read:
        yield f"{spelled(path)}: write it as {clip(to_json(read), 200)}"


def decode(descriptor: Any, data: bytes) -> Any:
    """Raises `upstream_error`. An `Any` of an unknown type is kept, as its type URL and base64."""
    pool = descriptor.file.pool
    try:
        message = GetMessageClass(descriptor).FromString(data)
        if b"/" in data:  # Every type URL has one.
            _keep_unknown_types(message, pool)
        return json_format.MessageToDict(message, descriptor_pool=pool)
    except _FAULTS as error:
        reason = f"The call succeeded, but its response is not a valid {descriptor.full_name}: {error}"
        raise ToolError("upstream_error", clip(reason, 600)) from None


def decode_large(descriptor: Any, data: bytes) -> str:
    """`decode` as text, for a thread. One call to the JSON encoder would hold the interpreter's lock."""
    return at_once(join_steps(_pieces(decode(descriptor, data))))


def _pieces(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for position, (key, item) in enumerate(value.items()):
            yield f"{',' if position else '{'}{to_json(key)}:"
            yield from _pieces(item)
        yield "}"
    elif isinstance(value, list) and len(value) > _STEP_VALUES:
        for start in range(0, len(value), _STEP_VALUES):
            yield ("," if start else "[") + to_json(value[start : start + _STEP_VALUES])[1:-1]
        yield "]"
    else:
        yield to_json(value)


def _keep_unknown_types(message: Any, pool: Any) -> None:
    """Protojson refuses a whole message for one `Any` of a type that it has no descriptor of."""
    if message.DESCRIPTOR.full_name != "google.protobuf.Any":
        for field, value in message.ListFields():
            if field.message_type:
                is_map = field.message_type.GetOptions().map_entry
                for item in value.values() if is_map else value if field.is_repeated else [value]:
                    if isinstance(item, Message):
                        _keep_unknown_types(item, pool)
    elif message.type_url:
        try:
            inner = GetMessageClass(pool.FindMessageTypeByName(message.TypeName())).FromString(message.value)
        except KeyError:
            stand_in = Struct()
            stand_in.update({"typeUrl": message.type_url, "base64": base64.b64encode(message.value).decode()})
            message.Pack(stand_in)
        else:
            _keep_unknown_types(inner, pool)
            message.value = inner.SerializePartialToString()
