"""Documents in several files, fetched documents, and where their references may lead."""

import json
from urllib.parse import unquote

import pytest

from support.api import Api, Reply
from support.documents import document, library, write
from support.gateways import command
from support.loading import posting, ref

PRIVATE = {"type": "string", "description": "private words"}
SCATTERED = {
    "a.json": document(
        {"/pets": {"$ref": "paths/pets.yaml"}}, components={"schemas": {"Age": {"minimum": 0}}}
    ),
    "paths/pets.yaml": (
        "post:\n  operationId: add\n  requestBody:\n    content:\n      application/json:\n"
        "        schema: {$ref: '../mod%C3%A8les/pet.json#/Pet'}"
    ),
    "modèles/pet.json": {
        "Pet": {
            "properties": {"friend": {"$ref": "#/Pet"}, "age": {"$ref": "../a.json#/components/schemas/Age"}}
        }
    },
}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """Ports are used again, and a last good copy goes by its URL."""
    monkeypatch.setenv("RUSHLIGHT_CACHE_DIR", str(tmp_path / ".cache"))


@pytest.fixture
def site():
    """Serves `site.files`, by path."""
    with Api() as site:
        site.files = {}
        site.respond = lambda request: (
            Reply(site.files[path])
            if (path := unquote(request.path[1:])) in site.files
            else Reply(status=404)
        )
        yield site


@pytest.mark.parametrize("fetched", [False, True])
async def test_a_reference_is_relative_to_the_file_that_holds_it(load, tmp_path, site, fetched):
    site.files = SCATTERED
    for name, content in SCATTERED.items():
        write(tmp_path / name, content)
    a = await load(f"{site.url}/a.json" if fetched else tmp_path / "a.json")

    assert await a.accepts("add", body={"friend": {"age": 1}})
    assert not await a.accepts("add", body={"friend": {"age": -1}})


@pytest.mark.parametrize(
    "target", ["#/components/schemas/a~1b~0%20c", "#/components/schemas/List/anyOf/0", "#word", "urn:word"]
)
async def test_escapes_indices_anchors_and_ids(load, target):
    word = {"type": "string", "$anchor": "word", "$id": "urn:word"}
    a = await load(posting({"$ref": target}, **{"a/b~ c": word, "List": {"anyOf": [word]}}))

    assert await a.accepts("send", body="a")
    assert not await a.accepts("send", body=1)


async def test_schemas_that_share_a_name_stay_apart(load, tmp_path):
    write(tmp_path / "other.json", {"Id": {"type": "integer"}})
    fields = {"own": ref("Id"), "other": {"$ref": "other.json#/Id"}}
    a = await load(posting({"properties": fields}, Id={"type": "string"}))

    assert await a.accepts("send", body={"own": "a", "other": 1})


async def test_a_file_that_holds_no_schema_does_not_allow_everything(load, tmp_path):
    write(tmp_path / "page.yaml", "Not found")

    assert "no JSON or YAML object" in (await load(posting({"$ref": "page.yaml"}))).skipped["POST /send"]


async def test_a_missing_file_is_picked_up_once_it_exists(load, tmp_path):
    path = write(tmp_path / "a.json", posting({"$ref": "late.json"}))
    assert "late.json" in (await load(path)).skipped["POST /send"]
    write(tmp_path / "late.json", {"type": "string"})

    assert (await load(path)).status == "ok"


@pytest.mark.parametrize(
    "way", ["../api-private/b.json", "%2e%2e/api-private/b.json", "link.json", "path", "uri"]
)
async def test_a_reference_leaves_the_folder_only_where_allowed(load, tmp_path, way):
    private = write(tmp_path / "api-private" / "b.json", PRIVATE)
    target = {"path": private.as_posix(), "uri": private.as_uri()}.get(way, way)
    path = write(tmp_path / "api" / "a.json", posting({"$ref": target}))
    (path.parent / "link.json").symlink_to(private)

    assert (await load(path, allow_references=str(private.parent))).status == "ok"
    assert "allow_references" in (await load(path)).skipped["POST /send"]


@pytest.mark.parametrize("fetched", [False, True])
async def test_another_origin_is_fetched_only_where_allowed_and_gets_no_headers(
    load, tmp_path, api, site, fetched
):
    api.answer(PRIVATE)
    site.files["a.json"] = content = posting({"$ref": f"{api.url}/b.json"})
    place = f"{site.url}/a.json" if fetched else write(tmp_path / "a.json", content)

    assert "allow_references" in (await load(place)).skipped["POST /send"]
    assert not api.requests
    assert (await load(place, allow_references=api.url, document_headers={"X-Key": "sesame"})).status == "ok"
    assert api.last.headers["x-key"] is None


@pytest.mark.parametrize("main_is_local", [False, True])
async def test_fetched_content_never_reads_a_local_file(load, tmp_path, site, main_is_local):
    local = {"$ref": write(tmp_path / "private.json", PRIVATE).as_uri()}
    site.files = {"a.json": posting(local), "b.json": local}
    place = posting({"$ref": f"{site.url}/b.json"}) if main_is_local else f"{site.url}/a.json"
    a = await load(place, allow_references=[str(tmp_path), site.url])

    assert "never to local files" in a.skipped["POST /send"]


async def test_a_url_is_fetched_with_its_headers_and_query(load, site):
    site.files = SCATTERED
    a = await load(f"{site.url}/a.json?key=1", document_headers={"X-Key": "sesame"})

    assert a.status == "ok"
    assert [request.headers["x-key"] for request in site.requests] == ["sesame"] * 3
    assert [request.query for request in site.requests] == [[("key", "1")], [], []]


@pytest.mark.parametrize(
    ("server", "path"),
    [({}, "/x"), ({"servers": [{"url": "v1"}]}, "/docs/v1/x"), ({"openapi": None, "swagger": "2.0"}, "/x")],
)
async def test_a_relative_server_is_relative_to_the_url(load, site, server, path):
    site.files = {"docs/a.json": document({"/x": {"get": {}}}) | server, path[1:]: {}}

    assert await (await load(f"{site.url}/docs/a.json", base_url=None)).accepts("get_x")
    assert site.last.path == path


async def test_a_failed_fetch_names_the_status_and_no_credential(load, site):
    a = await load(f"{site.url}/a.json?key=sesame")

    assert a.status == "failed"
    assert "404" in a.problem and "sesame" not in a.problem


async def test_an_oversized_download_is_refused(load, site):
    site.files["a.json"] = library(100)

    assert "document_bytes" in (await load(f"{site.url}/a.json", {"document_bytes": 1_000})).problem


@pytest.mark.parametrize(
    "now",
    [
        {},
        {"a.json": "<html>Sign in</html>"},
        {"a.json": SCATTERED["a.json"]},
        SCATTERED | {"modèles/pet.json": "<html>Sign in</html>"},
        SCATTERED | {"paths/pets.yaml": "{broken", "modèles/pet.json": ""},
    ],
    ids=["gone", "not a document", "a part is gone", "a part is a page", "two parts are broken"],
)
async def test_the_last_good_copy_serves_until_the_document_is_back(load, site, now):
    url, site.files = f"{site.url}/a.json", SCATTERED
    await load(url)
    site.files = now

    for _ in range(2):
        a = await load(url)
        assert "last good copy" in a.problem
        assert await a.accepts("add", body={"age": 1})
    site.files = {"a.json": library(1)}
    a = await load(url)
    assert (a.status, a.names) == ("ok", ["read0"])


@pytest.mark.slow
def test_strict_check_fails_on_a_last_good_copy(site):
    url, site.files = f"{site.url}/a.json", {"a.json": library(2)}
    assert command("check", "--strict", url).returncode == 0
    site.files = {}
    done = command("check", "--strict", "--json", url)

    assert (done.returncode, json.loads(done.stdout)["operations"]) == (1, 2)
    assert command("check", url).returncode == 0
