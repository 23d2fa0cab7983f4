"""A search reads only as much of a document as its two lines need, and says what the whole would."""

import asyncio
import gc
import random
import weakref

import pytest

from rushlight.catalogue.schemas.args_line import args_line
from rushlight.catalogue.schemas.brief import shape
from rushlight.gateway import Gateway
from rushlight.gateway.calls import FILE_HINT
from support.documents import document, write
from support.loading import ref

MEDIA_TYPES = ["application/json", "application/merge-patch+json", "multipart/form-data", "application/xml"]


def operation(body, result, media_type="application/json"):
    return {
        "operationId": "x",
        "requestBody": {"content": {media_type: {"schema": body}}},
        "responses": {"200": {"description": "", "content": {"application/json": {"schema": result}}}},
    }


def tangle(chance, size=8):
    def field():
        other = ref(f"S{chance.randrange(size)}")
        return chance.choice(
            [
                other,
                {"type": "array", "items": other},
                {"type": "integer"},
                {"type": "string", "format": "binary"},
            ]
        )

    def one(number):
        names = chance.sample("abcdef", 3)
        own = {"type": "object", "properties": {n: field() for n in names}, "required": names[:1]}
        return {"allOf": [ref(f"S{number + 1}"), own]} if number + 1 < size and chance.random() < 0.4 else own

    return {f"S{number}": one(number) for number in range(size)}


@pytest.mark.parametrize("seed", range(24))
async def test_the_arguments_are_those_of_the_whole_definition(load, seed):
    chance = random.Random(seed)
    described = operation(ref("S0"), ref("S1"), MEDIA_TYPES[seed % 4])
    paths = {"/x": {chance.choice(["post", "patch"]): described}}
    source = (
        (await load(document(paths, components={"schemas": tangle(chance)})))
        .gateway.snapshot.served["a"]
        .loaded
    )
    (only,) = source.index.operations

    skimmed, whole = source.define.skim(only)[0], source.define(only).input_schema

    assert args_line(skimmed, 400, FILE_HINT) == args_line(whole, 400, FILE_HINT)


async def test_a_field_is_found_however_far_it_is_inherited_and_the_rest_is_not_read(load):
    schemas = {f"S{n}": {"allOf": [ref(f"S{n + 1}")]} for n in range(6)}
    schemas["S6"] = {"properties": {"id": {"type": "string"}}}
    schemas |= {f"Deep{n}": {"properties": {"more": ref(f"Deep{(n + 1) % 50}")}} for n in range(50)}
    paths = {"/x": {"post": operation(ref("Deep0"), ref("S0"))}}
    source = (
        (await load(document(paths, components={"schemas": schemas}))).gateway.snapshot.served["a"].loaded
    )

    arguments, returns = source.define.skim(source.index.operations[0])

    assert shape(returns, 100) == "{id}"
    assert "more" in args_line(arguments, 400, FILE_HINT) and len(arguments["$defs"]) < 10


async def test_a_search_does_not_keep_a_source_that_has_gone(tmp_path):
    file = write(tmp_path / "a.json", document({"/x": {"post": operation({}, {})}}))
    async with Gateway({"a": {"openapi": str(file), "base_url": "http://127.0.0.1:9"}}) as gateway:
        assert "args" in (await gateway.client().search("a_x")).json["tools"][0]
        builder = weakref.ref(gateway.snapshot.served["a"].loaded.define)
        opened = weakref.ref(builder()._document())

    del gateway
    await asyncio.sleep(0)
    gc.collect()

    assert builder() is None and opened() is None
