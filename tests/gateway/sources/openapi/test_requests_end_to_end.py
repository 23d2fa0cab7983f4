"""From a document and a model's arguments to the wire, for the cases that gateways tend to get wrong."""

import json
import sys

import pytest

from support.documents import document, write
from support.loading import ref

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
FORM = "application/x-www-form-urlencoded"
DONE = {"responses": {"200": {"description": "Done"}}}


def fields(*required, **properties):
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def array(items):
    return {"type": "array", "items": items}


def takes(name, location, schema=STRING, **more):
    return {"name": name, "in": location, "schema": schema, "required": location == "path"} | more


def body(schema, media_type="application/json", required=True, **more):
    return {"required": required, "content": {media_type: {"schema": schema, **more}}}


def one(*parameters, path="/plots", method="post", body=None, schemas=None, **more):
    operation = {"operationId": "act", "parameters": list(parameters)} | DONE | more
    operation |= {"requestBody": body} if body else {}
    return document({path: {method: operation}}, components={"schemas": schemas or {}})


PLOT = one(takes("plot", "path"), path="/plots/{plot}/crops", method="get")
BRANCHES = {"kind": "oak", "forks": [{"kind": "bough", "forks": [{"kind": "twig"}]}]}
MOVES = [{"op": "move", "from": "/shed", "path": "/barn"}]
SWAGGER = {
    "swagger": "2.0",
    "info": {"title": "Garden", "version": "1"},
    "definitions": {"Seed": fields(kind=STRING)},
    "paths": {
        "/seeds": {"put": {"parameters": [takes("seed", "body", {"$ref": "#/definitions/Seed"})]} | DONE}
    },
}
SHARED = one(takes("unit", "query", {"enum": ["acre"]}), path="/plots/{plot}")
SHARED["paths"]["/plots/{plot}"]["parameters"] = [
    takes("plot", "path"),
    takes("unit", "query", {"enum": ["rod"]}),
]
YAML = """
openapi: 3.0.0
info: {title: Garden, version: "1"}
paths:
  /taps:
    post:
      parameters:
        - {name: off, in: query, schema: {type: string, enum: [yes, no]}}
      responses: {200: {description: Done}}
"""

SENT = {
    "a map is the whole body": (
        one(body=body({"type": "object", "additionalProperties": INTEGER})),
        {"body": {"leeks": 4}},
        {"json": {"leeks": 4}},
    ),
    "an empty object is a body": (
        one(body=body(fields(crop=STRING))),
        {"body": {}},
        {"body": b"{}", "content-type": "application/json"},
    ),
    "null is sent, and what is absent is not": (
        one(body=body(fields(tenant=STRING | {"nullable": True}, crop=STRING))),
        {"body": {"tenant": None}},
        {"json": {"tenant": None}},
    ),
    "an optional body is not invented": (one(body=body(fields(), required=False)), {}, {"body": b""}),
    "a form repeats a list's key": (
        one(body=body(fields(crop=STRING, rows=array(INTEGER)), FORM)),
        {"body": {"crop": "peas & beans", "rows": [1, 8]}},
        {"form": [("crop", "peas & beans"), ("rows", "1"), ("rows", "8")]},
    ),
    "a form's deep object has brackets": (
        one(body=body(fields(soil=fields(ph=INTEGER)), FORM, encoding={"soil": {"style": "deepObject"}})),
        {"body": {"soil": {"ph": 6}}},
        {"form": [("soil[ph]", "6")]},
    ),
    "a patch keeps its media type": (
        one(body=body(array({"type": "object"}), "application/json-patch+json"), method="patch"),
        {"body": MOVES},
        {"json": MOVES, "content-type": "application/json-patch+json"},
    ),
    "multipart has a part for each field and file": (
        one(body=body(fields(rows=INTEGER, plan=STRING | {"format": "binary"}), "multipart/form-data")),
        {"body": {"rows": 9, "plan": "data:image/gif;base64,R0lGAP8="}},
        {"parts": [("rows", None, "text/plain", b"9"), ("plan", "plan", "image/gif", b"GIF\0\xff")]},
    ),
    "text is not quoted": (
        one(body=body(STRING, "text/markdown")),
        {"body": '# "Keep out"'},
        {"body": b'# "Keep out"', "content-type": "text/markdown"},
    ),
    "header parameters are only headers": (
        one(takes("X-Rows", "header", array(INTEGER))),
        {"X-Rows": [3, 4]},
        {"x-rows": "3,4", "target": "/plots", "body": b""},
    ),
    "a parameter may be called body": (
        one(takes("body", "query"), body=body(array(STRING))),
        {"body__query": "clay", "body": ["kale"]},
        {"target": "/plots?body=clay", "json": ["kale"]},
    ),
    "a path and a body may share a name": (
        one(takes("plot", "path"), path="/plots/{plot}", body=body(fields(plot=STRING))),
        {"plot": "east", "body": {"plot": "west"}},
        {"target": "/plots/east", "json": {"plot": "west"}},
    ),
    "a path and a query may share a name": (
        one(takes("n", "path"), takes("n", "query"), path="/plots/{n}"),
        {"n__path": "east", "n__query": "west"},
        {"target": "/plots/east?n=west"},
    ),
    "QUERY carries its body": (
        one(body=body(fields(crop=STRING)), method="query") | {"openapi": "3.2.0"},
        {"body": {"crop": "rye"}},
        {"method": "QUERY", "json": {"crop": "rye"}},
    ),
    "a nameless operation on the root": (
        document({"/": {"delete": DONE}}),
        {},
        {"method": "DELETE", "target": "/"},
    ),
    "a path's parameters are inherited and overridden": (
        SHARED,
        {"plot": "east", "unit": "acre"},
        {"target": "/plots/east?unit=acre"},
    ),
    "a path value is encoded once": (
        PLOT,
        {"plot": "5% ö?#"},
        {"target": "/plots/5%25%20%C3%B6%3F%23/crops"},
    ),
    "a slash stays in its segment": (PLOT, {"plot": "east/2"}, {"target": "/plots/east%2F2/crops"}),
    "a deep object keeps its name": (
        one(takes("sown", "query", fields(after=STRING), style="deepObject", explode=True)),
        {"sown": {"after": "May"}},
        {"query": [("sown[after]", "May")]},
    ),
    "an unexploded list is joined": (
        one(takes("crops", "query", array(STRING), explode=False)),
        {"crops": ["oat", "rye"]},
        {"target": "/plots?crops=oat,rye"},
    ),
    "an omitted parameter is not sent": (
        one(takes("fallow", "query", {"type": "boolean", "default": False}), takes("soil.kind", "query")),
        {"soil.kind": "sand + silt"},
        {"query": [("soil.kind", "sand + silt")]},
    ),
    "every branch of allOf counts": (
        one(
            body=body({"allOf": [ref("Crop"), fields("rows", rows=INTEGER)]}),
            schemas={"Crop": fields(crop=STRING)},
        ),
        {"body": {"crop": "oat", "rows": 2}},
        {"json": {"crop": "oat", "rows": 2}},
    ),
    "a schema may hold itself": (
        one(body=body(ref("Tree")), schemas={"Tree": fields(kind=STRING, forks=array(ref("Tree")))}),
        {"body": BRANCHES},
        {"json": BRANCHES},
    ),
    "base_url replaces every server": (
        one(servers=[{"url": "/old"}])
        | {"servers": [{"url": "/{v}", "variables": {"v": {"default": "v0"}}}]},
        {},
        {"target": "/plots"},
    ),
    "Swagger's body parameter is the body": (
        SWAGGER,
        {"body": {"kind": "flax"}},
        {"method": "PUT", "json": {"kind": "flax"}, "content-type": "application/json"},
    ),
    "YAML's bare words are strings": (YAML, {"off": "no"}, {"target": "/taps?off=no"}),
}
REFUSED = {
    "a value outside an enum": (one(takes("crop", "query", {"enum": ["oat"]})), {"crop": "rice"}),
    "a missing parameter": (one(takes("crop", "query", required=True)), {}),
    "a dot segment": (PLOT, {"plot": ".."}),
}


@pytest.fixture
def call(started, tmp_path, api):
    async def call(content, arguments, **settings):
        path = write(tmp_path / ("garden.yaml" if isinstance(content, str) else "garden.json"), content)
        client = (await started({"garden": {"openapi": str(path), "base_url": api.url} | settings})).client()
        (tool,) = (await client.search()).json["tools"]
        return await client.call(tool["name"], arguments)

    return call


@pytest.mark.parametrize(("content", "arguments", "expected"), SENT.values(), ids=SENT)
async def test_what_is_sent(call, api, content, arguments, expected):
    assert (await call(content, arguments)).json == {"ok": True}

    (request,) = api.requests
    assert {
        key: request.headers[key] if "-" in key else getattr(request, key) for key in expected
    } == expected


@pytest.mark.parametrize(("content", "arguments"), REFUSED.values(), ids=REFUSED)
async def test_what_is_refused(call, api, content, arguments):
    assert (await call(content, arguments)).code == "invalid_arguments" and not api.requests


async def test_a_binary_reply_is_a_success(call, api):
    api.answer(b"\0\0\xff\xfe" * 100, content_type="audio/ogg")

    reply = await call(one(method="get"), {})

    assert not reply.failed and "audio/ogg" in repr(reply)


async def test_a_reply_is_not_held_to_its_schema(call, api):
    api.answer({"tenant": None, "rows": "many"})
    responses = {"200": {"description": "A plot"} | body(fields("crop", tenant=STRING, rows=INTEGER))}

    assert (await call(one(responses=responses), {})).json == {"tenant": None, "rows": "many"}


async def test_the_configuration_fills_what_the_model_cannot_set(call, api):
    content = one(takes("farm", "path"), takes("key", "query", required=True), path="/{farm}/plots")
    content["components"]["securitySchemes"] = {"k": {"type": "apiKey", "in": "query", "name": "key"}}
    content["security"] = [{"k": []}]
    settings = {"path_values": {"farm": "hill"}, "auth": {"api_key": "ours"}}

    assert (await call(content, {"key": "theirs"}, **settings)).code == "invalid_arguments"
    assert (await call(content, {"farm": "dale"}, **settings)).code == "invalid_arguments"
    await call(content, {}, **settings)

    assert [request.target for request in api.requests] == ["/hill/plots?key=ours"]


APP = """
from fastapi import FastAPI

app = FastAPI()


@app.get("/double/{n}", operation_id="double")
def double(n: int):
    return 2 * n
"""


async def test_an_app_beside_the_configuration_is_called_in_process(started, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write(tmp_path / "doubling_app.py", APP)
    config = write(tmp_path / "rushlight.toml", '[sources.sums]\nasgi = "doubling_app:app"')

    reply = await (await started(config=config)).client().call("sums_double", {"n": 21})

    assert json.loads(reply.texts[0]) == 42
