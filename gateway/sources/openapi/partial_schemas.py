"""The schema of a partial update, made from that of the whole resource."""

from typing import Any

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import mapping, type_names


class PartialSchemas:
    """A list is replaced whole, so its items stay as they are. With `nulls`, a null removes a field."""

    def __init__(self, definitions: JsonObject, *, nulls: bool) -> None:
        self.definitions = definitions.copy()
        """Those given, and the partial ones that the results refer to."""
        self._nulls = nulls

    def relaxed(self, schema: JsonObject, *, keep_required: bool = False) -> JsonObject:
        """A copy that requires no field, at any depth. `keep_required` spares its own."""
        pending: list[str] = []
        result: JsonObject = self._copy(schema, pending)
        for key in pending:
            if (partial := f"{key}.partial") not in self.definitions:
                self.definitions[partial] = self._copy(self.definitions.get(key, {}), pending)
        return result | {"required": schema["required"]} if keep_required and "required" in schema else result

    def _copy(self, schema: Any, pending: list[str]) -> Any:
        if not isinstance(schema, dict):
            return schema
        # A field that is left out keeps its value, whatever its default.
        copy = {k: v for k, v in schema.items() if k not in ("required", "dependentRequired", "default")}
        if "$ref" in copy:
            pending.append(copy["$ref"].rpartition("/")[2])
            copy["$ref"] += ".partial"
        for keyword in copy.keys() & {"allOf", "anyOf", "oneOf"}:
            copy[keyword] = [self._copy(part, pending) for part in copy[keyword]]
        if "properties" in copy:
            copy["properties"] = {name: self._field(s, pending) for name, s in copy["properties"].items()}
        if mapping(copy.get("additionalProperties")):
            copy["additionalProperties"] = self._field(copy["additionalProperties"], pending)
        return copy

    def _field(self, schema: Any, pending: list[str]) -> Any:
        field = self._copy(schema, pending)
        if not (self._nulls and mapping(field)):
            return field
        if field.keys() & {"$ref", "allOf", "anyOf", "oneOf", "enum", "const", "not"}:
            notes = {"description": field.pop("description")} if "description" in field else {}
            return notes | {"anyOf": [field, {"type": "null"}]}
        types = type_names(field)
        return field | {"type": [*types, "null"]} if types and "null" not in types else field
