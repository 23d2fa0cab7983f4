"""The argument `body`: its schema, and how its value is sent."""

from functools import partial
from typing import Any

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import facets, fields_of, mapping, type_names
from rushlight.gateway.calls import FILE_HINT
from rushlight.gateway.sources.http.endpoint import Body
from rushlight.gateway.sources.openapi.document.compiled import Payload
from rushlight.gateway.sources.openapi.document.families import Lookup
from rushlight.gateway.sources.openapi.document.schemas import Converter, Use, is_file
from rushlight.gateway.sources.openapi.partial_schemas import PartialSchemas

_NAMED_FIELDS = 30


class BodyArgument:
    """`definitions` has what `schema` refers to."""

    def __init__(self, payload: Payload, converter: Converter, lookup: Lookup) -> None:
        self._converter, self._partial = converter, payload.partial
        self.definitions = converter.no_definitions()
        schema = self._converted(payload)
        if payload.description:
            schema["description"] = payload.description
        files: JsonObject = {}
        with_files = write_xml = None
        if payload.kind == "file":
            schema, self.definitions = _string(schema, f"{FILE_HINT} Sent as {payload.media_type}."), {}
        elif payload.kind == "text" and self._is_structured_xml(payload, schema):
            write_xml = partial(_write_xml, payload.schema, lookup)
            schema = _or_text(schema, f"Written as {payload.media_type}. A string is sent as it is.")
        elif payload.kind == "text":
            names = ", ".join(list(self._fields(schema))[:_NAMED_FIELDS])
            hint = f"Sent as it is, as {payload.media_type}." + (f" Its fields: {names}." if names else "")
            schema, self.definitions = _string(schema, hint), {}
        elif payload.kind == "multipart":
            schema = _with_fields(schema, files := self._file_fields(schema))
        elif payload.multipart:
            schema, with_files = self._or_multipart(payload, payload.multipart, schema)
        self.schema = schema
        self.body = Body(
            payload.kind, payload.media_type, payload.encodings, frozenset(files), with_files, write_xml
        )

    def _converted(self, payload: Payload) -> JsonObject:
        uses: list[Use] = []
        schema = self._converter.inline(payload.schema, uses)
        definitions = self._converter.definitions(uses)
        if self._partial:
            relaxer = PartialSchemas(definitions, nulls="merge-patch" in payload.media_type)
            schema = relaxer.relaxed(schema, keep_required=self._partial == "nested")
            definitions = relaxer.definitions
        self.definitions |= definitions
        return schema

    def _or_multipart(
        self, usual: Payload, multipart: Payload, schema: JsonObject
    ) -> tuple[JsonObject, Body]:
        other = schema if multipart.schema == usual.schema else self._converted(multipart)
        files = self._file_fields(other)
        if usual.kind == "json":  # A field that JSON has a form of its own for, such as base64, stays there.
            own = self._fields(schema).keys() - self._file_fields(schema).keys()
            files = {name: argument for name, argument in files.items() if name not in own}
        if other is schema:
            schema = _with_fields(schema, files)
        elif files:
            notes = {"description": usual.description} if usual.description else {}
            # Only the schema of the type that is sent may pass a body.
            has_file = _has_any(files)
            without = {"allOf": [schema], "not": has_file}
            schema = notes | {"anyOf": [without, {"allOf": [_with_fields(other, files), has_file]}]}
        return schema, Body("multipart", multipart.media_type, multipart.encodings, frozenset(files))

    def _is_structured_xml(self, payload: Payload, schema: JsonObject) -> bool:
        return payload.media_type.partition(";")[0].strip().lower().endswith("xml") and any(
            facet.get("properties") or "items" in facet or mapping(facet.get("additionalProperties"))
            for facet in facets({"$defs": self.definitions}, schema)
        )

    def _fields(self, schema: JsonObject) -> JsonObject:
        return fields_of({"$defs": self.definitions}, schema)

    def _file_fields(self, schema: JsonObject) -> JsonObject:
        """The fields that hold files, each with the schema of the argument that stands for them."""
        files: JsonObject = {}
        for name, fields in self._fields(schema).items():
            for field in map(mapping, fields):
                if (argument := _file_argument(field, self.definitions)) is not None:
                    if any("null" in type_names(f) for f in facets({"$defs": self.definitions}, field)):
                        argument = argument | {"type": [*type_names(argument), "null"]}
                    files[name] = argument
        return files


def _write_xml(schema: Any, lookup: Lookup, value: Any) -> str:
    # Python's XML helpers import its whole URL library, which start-up has no use for.
    from rushlight.gateway.sources.openapi.xml_bodies import write_xml

    return write_xml(schema, lookup, value)


def _with_fields(schema: JsonObject, fields: JsonObject) -> JsonObject:
    return schema | {"properties": schema.get("properties", {}) | fields} if fields else schema


def _has_any(files: JsonObject) -> JsonObject:
    """The schema of the values that `Body.carrying` sends as multipart."""
    given: JsonObject = {"not": {"enum": [None, []]}}
    return {"type": "object", "anyOf": [{"required": [name], "properties": {name: given}} for name in files]}


def _or_text(schema: JsonObject, hint: str) -> JsonObject:
    text = _string(schema, hint)
    if schema.keys() & {"$ref", "allOf", "anyOf"}:
        return {"description": text["description"], "anyOf": [schema, {"type": "string"}]}
    return schema | text | {"type": ["array" if "items" in schema else "object", "string"]}


def _string(schema: JsonObject, hint: str) -> JsonObject:
    # The hint goes first, since an outline cuts a description from its end.
    return {"type": "string", "description": f"{hint} {schema.get('description', '')}".strip()}


def _file_argument(field: JsonObject, definitions: JsonObject, hops: int = 4) -> JsonObject | None:
    """What a caller passes for `field`, if that is a file, a list of them, or a choice between those."""
    if is_file(field):
        return _string(field, FILE_HINT)
    if not hops:
        return None
    if "items" in field and _file_argument(mapping(field["items"]), definitions, hops - 1):
        return _string(field, f"{FILE_HINT} Give a list of these.") | {
            "type": "array",
            "items": {"type": "string"},
        }
    parts = [*field.get("anyOf", ()), *field.get("allOf", ())]
    parts += [definitions.get(field["$ref"].rpartition("/")[2])] if "$ref" in field else []
    found = [a for part in parts if (a := _file_argument(mapping(part), definitions, hops - 1))]
    if not found:
        return None
    kinds = list(dict.fromkeys(argument["type"] for argument in found if type(argument["type"]) is str))
    return (
        found[0] | _string(field, FILE_HINT) | {"type": kinds[0] if len(kinds) == 1 else ["string", "array"]}
    )
