"""One list of routes gives both a web application and its OpenAPI document."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from rushlight.catalogue.operation import JsonObject


@dataclass(frozen=True, slots=True)
class Route:
    """One operation of the shop's API. `name` is its `operationId`."""

    method: str
    path: str
    name: str
    about: str
    """The summary, a full stop, and the description."""
    run: Callable[..., Any]
    """Given the id in the path, if any, and then an instance of `takes`, if any."""
    returns: Any
    takes: type[BaseModel] | None = None
    """The query of a GET, or else the JSON body."""

    async def answer(self, request: Request) -> JSONResponse:
        try:
            arguments: list[Any] = [TypeAdapter(int).validate_python(v) for v in request.path_params.values()]
            if self.takes and self.method == "GET":
                arguments.append(self.takes.model_validate(dict(request.query_params)))
            elif self.takes:
                arguments.append(self.takes.model_validate_json(await request.body()))
            return JSONResponse(to_jsonable_python(self.run(*arguments)))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc'])) or 'request'}: {e['msg']}" for e in error.errors())
            return JSONResponse({"message": "; ".join(faults)}, 422)
        except HTTPException as error:
            return JSONResponse({"message": error.detail}, error.status_code)


class _Untitled(GenerateJsonSchema):
    """A title that repeats each field's name would only inflate Direct mode's cost."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def document(info: JsonObject, routes: Sequence[Route]) -> JsonObject:
    """OpenAPI 3.1, with each operation tagged by the first segment of its path."""
    components: JsonObject = {}

    def schema_of(kind: Any) -> JsonObject:
        schema = TypeAdapter(kind).json_schema(
            ref_template="#/components/schemas/{model}", schema_generator=_Untitled
        )
        components.update(schema.pop("$defs", {}))
        return schema

    def content(kind: Any) -> JsonObject:
        return {"content": {"application/json": {"schema": schema_of(kind)}}}

    paths: JsonObject = {}
    for route in routes:
        summary, _, description = route.about.partition(". ")
        parameters = [
            {"name": name, "in": "path", "required": True, "schema": {"type": "integer"}}
            for name in re.findall(r"{(\w+)}", route.path)
        ]
        operation = paths.setdefault(route.path, {})[route.method.lower()] = {
            "operationId": route.name,
            "summary": f"{summary}.",
            "description": description,
            "tags": [route.path.split("/")[1]],
            "parameters": parameters,
            "responses": {"200": {"description": "Done", **content(route.returns)}},
        }
        if route.takes and route.method == "GET":
            fields = schema_of(route.takes)["properties"]
            parameters += [{"name": name, "in": "query", "schema": field} for name, field in fields.items()]
        elif route.takes:
            operation["requestBody"] = {"required": True, **content(route.takes)}
    return {"openapi": "3.1.0", "info": info, "paths": paths, "components": {"schemas": components}}
