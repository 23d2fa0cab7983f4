"""Rules judge the request that the API gets, however the arguments spell it."""

import argparse
import asyncio
import random
import socket
import sys
from contextlib import asynccontextmanager

import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from rushlight.gateway import Gateway, Registry
from support.documents import document, write

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
EITHER = {"oneOf": [TEXT, NUMBER]}


def parameter(name, schema, place="query", **more):
    return {"name": name, "in": place, "schema": schema, "required": place == "path", **more}


def body(media_type, **fields):
    return {"content": {media_type: {"schema": {"type": "object", "properties": fields}}}}


@pytest.fixture
def guarded(started, tmp_path, api):
    async def start(operation, when, effect="deny", **table):
        path = write(tmp_path / "a.json", document({"/x": {"post": {"operationId": "x", **operation}}}))
        policy = {
            "default": "deny" if effect == "allow" else "allow",
            "rules": [{"effect": effect, "when": when}],
        }
        gateway = await started({"a": {"openapi": str(path), "base_url": api.url, **table}}, policy=policy)
        assert not gateway.runtime.warnings
        return gateway.client()

    return start


LIST = {"type": ["array", "null"], "items": {"type": ["string", "null"]}}


@pytest.mark.parametrize(
    ("declared", "when", "stopped", "allowed"),
    [
        (parameter("v", LIST), "!has(args.v)", [None, [], [None], [""]], ["a"]),
        (parameter("v", EITHER), "args.v == 7", ["7", "007", " 7", "7.0", 7.0], "8"),
        (parameter("v", EITHER), "args.v == '7'", [7, 7.0], 8),
        (parameter("v", EITHER), "args.v > 7", ["8", 8], 7),
        (parameter("v", {}), "args.v == true", ["true", "True"], "false"),
        (parameter("v", TEXT, "header"), "args.v == 'a'", [" a", "a\t"], "b"),
        (parameter("v", LIST, explode=False), "'b' in args.v", [["a,b"]], ["ab"]),
        (parameter("v", {"oneOf": [TEXT, LIST]}), "args.v == 'a'", [["a"]], ["b"]),
        (
            parameter("v", {"type": ["integer", "null"], "default": 9}),
            "has(args.v) && args.v == 9",
            [None],
            1,
        ),
    ],
)
async def test_no_spelling_of_a_parameter_gets_past(guarded, api, declared, when, stopped, allowed):
    client = await guarded({"parameters": [declared]}, when)

    assert [(await client.call("a_x", {"v": value})).code for value in stopped] == ["denied"] * len(stopped)
    assert not api.requests
    assert not (await client.call("a_x", {"v": allowed})).failed


async def test_two_arguments_may_each_be_spelled_their_own_way(guarded):
    client = await guarded(
        {"parameters": [parameter("a", EITHER), parameter("b", EITHER)]}, "args.a == 1 && args.b == '2'"
    )

    assert (await client.call("a_x", {"a": "1", "b": 2})).code == "denied"


async def test_defaults_count_at_any_depth(guarded):
    lines = {
        "type": "array",
        "items": {"type": "object", "properties": {"free": {"type": "boolean", "default": True}}},
    }
    client = await guarded(
        {"requestBody": body("application/json", lines=lines)},
        "args.body.lines.exists(l, has(l.free) && l.free)",
    )

    assert (await client.call("a_x", {"body": {"lines": [{"free": False}, {}]}})).code == "denied"
    assert not (await client.call("a_x", {"body": {"lines": [{"free": False}]}})).failed


@pytest.mark.parametrize(
    ("media_type", "code"), [("application/json", None), ("multipart/form-data", "denied")]
)
async def test_a_null_is_sent_only_in_json(guarded, media_type, code):
    client = await guarded({"requestBody": body(media_type, v=LIST)}, "has(args.body.v)", "allow")

    assert (await client.call("a_x", {"body": {"v": None}})).code == code


@pytest.mark.parametrize(("tenant", "code"), [("7", "denied"), ("8", None)])
async def test_a_fixed_value_is_judged(guarded, tenant, code):
    client = await guarded(
        {"parameters": [parameter("tenant", NUMBER)]}, "args.tenant == 7", query={"tenant": tenant}
    )

    assert (await client.call("a_x")).code == code


async def test_a_functions_default_needs_the_same_approval(started):
    registry = Registry()

    @registry.operation
    def deploy(to: str = "live") -> str:
        """Deploy."""
        return to

    rule = {"effect": "confirm", "when": "has(args.to) && args.to == 'live'"}
    client = (await started({"own": registry}, policy={"default": "allow", "rules": [rule]})).client()

    assert (await client.call("own_deploy", ask=lambda _: {"action": "decline"})).code == "declined"
    assert (await client.call("own_deploy", {"to": "test"})).texts == ["test"]


async def test_a_read_cannot_reach_a_route_that_writes_or_needs_approval(started, tmp_path, api):
    paths = {f"/jobs/{name}": {"get": {"operationId": name}} for name in ("flush", "report")}
    paths["/jobs/{id}"] = {"get": {"operationId": "job", "parameters": [parameter("id", TEXT, "path")]}}
    table = {"openapi": str(write(tmp_path / "a.json", document(paths))), "base_url": api.url}
    policy = {"default": "allow", "rules": [{"effect": "confirm", "operations": "a_report"}]}
    table["overrides"] = {"flush": {"read_only": False}}
    client = (await started({"a": table}, policy=policy, read_tool=True)).client()

    for value in ("flush", "FLUSH", "flush/", "flush.json", "flush;v=1"):
        refused = await client.tool("call_read_tool", {"name": "a_job", "arguments": {"id": value}})
        assert refused.code == "denied" and "flush" not in refused.texts[0]
    assert (
        await client.call("a_job", {"id": "report"}, ask=lambda _: {"action": "decline"})
    ).code == "declined"
    assert not api.requests
    assert not (await client.call("a_job", {"id": "flush"})).failed


TEMPLATES = [
    "/u/me",
    "/u/me/{id}",
    "/u/{id}/pay",
    "/u/{id}/pay/{key}",
    "/u/{id}.csv",
    "/u/{id}/{key}",
    "/u/{id}",
    "/{id}",
]
WORDS = ["me", "7", "07", "8", "pay", "u", "7.csv"]


@asynccontextmanager
async def serving(routes):
    config = uvicorn.Config(Starlette(routes=routes), log_config=None, lifespan="off", ws="none")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await task


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
async def test_nothing_that_the_rules_forbid_reaches_a_real_server(seed, tmp_path):
    rng = random.Random(seed)
    templates = {f"op{n}": path for n, path in enumerate(TEMPLATES) if rng.random() < 0.8}
    fates = {name: rng.choice(["open", "open", "deny", "exclude", "id", "limit"]) for name in templates}
    default, arrived = rng.choice([1, 500]), []

    def route(name):
        async def answer(request):
            arrived.append((name, request.path_params, int(request.query_params.get("limit") or default)))
            return JSONResponse({})

        return Route(templates[name], answer)

    def variables(name):
        return [key for key in ("id", "key") if f"{{{key}}}" in templates[name]]

    limit = parameter(
        "limit", {"type": ["integer", "string", "null"], "pattern": r"^ ?\d*$", "default": default}
    )
    paths = {
        path: {
            "get": {
                "operationId": name,
                "parameters": [limit, *(parameter(v, EITHER, "path") for v in variables(name))],
            }
        }
        for name, path in templates.items()
    }
    conditions = {
        "id": "has(args.id) && args.id == 7",
        "limit": "has(args.limit) && args.limit in [500, 501]",
    }
    rules = [
        {"effect": "deny", "operations": f"a_{name}"}
        | ({"when": conditions[fate]} if fate in conditions else {})
        for name, fate in fates.items()
        if fate not in ("open", "exclude")
    ]
    table = {"openapi": str(write(tmp_path / "a.json", document(paths)))}
    table["exclude"] = [name for name, fate in fates.items() if fate == "exclude"]

    async with (
        serving(list(map(route, templates))) as url,
        Gateway({"a": table | {"base_url": url}}, policy={"default": "allow", "rules": rules}) as gateway,
    ):
        for _ in range(250):
            name = rng.choice(list(templates))
            arguments = {
                key: rng.choice(
                    [
                        7,
                        7.0,
                        8,
                        *(rng.choice(["/", "%2F"]).join(rng.choices(WORDS, k=k)) for k in (1, 1, 2, 3)),
                    ]
                )
                for key in variables(name)
            }
            arguments |= rng.choice([{}, *({"limit": v} for v in (None, "", 2, "2", 500, "0501", " 500"))])
            await gateway.client().call(f"a_{name}", arguments)

    assert len(arrived) > 10
    for name, values, count in arrived:
        assert fates[name] not in ("deny", "exclude")
        assert fates[name] != "id" or values.get("id") not in ("7", "07")
        assert fates[name] != "limit" or count < 500


@pytest.mark.parametrize("flags", [{}, {"flags": {}}, {"flags": {"dry-run": False}}])
async def test_a_switch_that_is_off_is_not_there(started, flags):
    parser = argparse.ArgumentParser()
    parser.add_argument("--dry-run", action="store_true")
    rule = {"effect": "deny", "when": "!has(args.flags) || size(args.flags) == 0"}
    source = {"cli": parser, "command": [sys.executable, "-c", "pass"]}
    client = (await started({"own": source}, policy={"default": "allow", "rules": [rule]})).client()

    assert (await client.call("own_run", flags)).code == "denied"


@pytest.mark.parametrize(
    ("when", "fields"),
    [
        ("has(args.body.deep) && args.body.deep.n == 1", {"deep[n]": 1}),
        ("has(args.body.deep) && args.body.deep.n == 1", {"deep[n]": 1, "deep": {"n": 2}}),
        ("has(args.body.n) && args.body.n == 1", {"flat": {"n": 1}}),
        ("has(args.body.flat) && args.body.flat.n == 1", {"n": 1}),
    ],
)
async def test_a_forms_field_is_judged_wherever_it_is_written(guarded, when, fields):
    form, part = "application/x-www-form-urlencoded", {"type": "object", "properties": {"n": NUMBER}}
    described = body(form, deep=part, flat=part, n=NUMBER)
    described["content"][form]["encoding"] = {"deep": {"style": "deepObject"}, "flat": {"explode": True}}
    client = await guarded({"requestBody": described}, when)

    assert (await client.call("a_x", {"body": fields})).code == "denied"
    assert not (await client.call("a_x", {"body": {"deep": {"n": 2}, "n": 2}})).failed


async def test_a_last_variable_may_take_the_rest_of_a_path(started, tmp_path, api):
    repo, file = parameter("repo", TEXT, "path"), parameter("file", TEXT, "path")
    paths = {
        "/r/{repo}": {"get": {"operationId": "repo", "parameters": [repo]}},
        "/r/{repo}/raw/{file}": {"get": {"operationId": "raw", "parameters": [repo, file]}},
    }
    table = {"openapi": str(write(tmp_path / "a.json", document(paths))), "base_url": api.url}
    client = (await started({"a": table | {"exclude": "raw"}, "b": table | {"exclude": "repo"}})).client()

    assert (await client.call("a_repo", {"repo": "x/raw/keys/a.pem"})).code == "denied"
    assert not (await client.call("b_raw", {"repo": "x", "file": "keys/a.pem"})).failed
