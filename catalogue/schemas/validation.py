"""Checks a call's arguments against the operation's whole schema."""

import jsonschema_rs

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import clip


class Validator:
    def __init__(self, name: str, schema: JsonObject) -> None:
        self._name = name
        closed = {"unevaluatedProperties": False} | schema
        self._compiled = jsonschema_rs.validator_for(closed, offline=True, validate_formats=False)

    def check(self, arguments: JsonObject) -> None:
        if not self._compiled.is_valid(arguments):
            error = next(self._compiled.iter_errors(arguments))
            raise ToolError("invalid_arguments", clip(f"{error.instance_path}: {error.message}", 500))
