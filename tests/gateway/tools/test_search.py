import pytest

from rushlight.policies import Caller
from support.documents import document, library, write

ANA, BEN = Caller("test", "ana"), Caller("test", "ben")


def names(reply):
    return [hit["name"] for hit in reply.json["tools"]]


async def chain(client, query, limit=None):
    pages = [await client.search(query, limit)]
    while cursor := pages[-1].json.get("next_cursor"):
        pages.append(await client.search(cursor=cursor))
    return pages


@pytest.fixture
async def gateway(started, lib, clock):
    return await started({"lib": lib}, clock=clock)


async def test_a_hit_is_one_short_line(gateway):
    page = await gateway.client().search("read the loan in room 44")

    assert page.json["tools"][0] == {
        "name": "lib_read44",
        "summary": "Read a loan record in room 44",
        "read_only": True,
        "args": "id,copies?:int",
    }
    assert all(hit.keys() <= {"name", "summary", "read_only"} for hit in page.json["tools"][1:])
    assert len(names(page)) == 5


@pytest.mark.parametrize("query", ["", "record", "read a loan; remove a shelf; tag:book-desk"])
async def test_a_chain_has_no_repeats_and_ends_with_a_hint(gateway, query):
    small, large = await chain(gateway.client(), query, 7), await chain(gateway.client(), query, 999)
    found = [name for page in small for name in names(page)]

    assert len(set(found)) == 100
    assert found == [name for page in large for name in names(page)]
    assert len(large) == 5
    assert "Narrow" in small[-1].json["hint"]


async def test_browsing_shows_sources_then_tags(started, lib, tmp_path):
    annex = lib | {"openapi": str(write(tmp_path / "annex.json", library(4)))}
    client = (await started({"annex": annex, "lib": lib})).client()

    assert (await client.search()).json["sources"] == {"lib": 300, "annex": 4}
    assert (await client.search("source:annex")).json["tags"] == {"book-desk": 2, "member-desk": 2}
    assert names(await client.search("remove source:ANNEX tag:member-desk")) == ["annex_remove3"]
    assert names(await client.search("source:nowhere")) == []


async def test_a_cursor_is_its_callers_and_expires(gateway, clock):
    cursor = (await gateway.client(ANA).search("loan")).json["next_cursor"]
    foreign = await gateway.client(BEN).search(cursor=cursor)
    assert not (await gateway.client(ANA).search("loan", cursor=cursor)).failed
    assert (await gateway.client(ANA).search("shelf", cursor=cursor)).code == "invalid_cursor"

    clock.now += 601

    assert foreign.code == "invalid_cursor"
    assert (await gateway.client(ANA).search(cursor=cursor)).texts == foreign.texts


async def test_a_cursor_crosses_to_a_replica_unless_its_hits_changed(started, lib):
    keys = {"keys": ["k" * 32]}
    one = await started({"lib": lib}, cursors=keys)
    grown = await started({"lib": lib, "more": lib}, cursors=keys)
    shifted = await started({"lib": lib | {"exclude": "read2"}}, cursors=keys)
    cursor = (await one.client().search()).json["next_cursor"]

    assert names(await grown.client().search(cursor=cursor)) == names(
        await one.client().search(cursor=cursor)
    )
    assert (await shifted.client().search(cursor=cursor)).code == "invalid_cursor"


async def test_a_page_fits_whatever_the_text(started, tmp_path, api):
    item = {"get": {"summary": '"\\' * 200, "tags": ["t" * 300], "deprecated": True}}
    paths = {f"/{'long/' * 40}{n}": item for n in range(30)}
    source = {"openapi": str(write(tmp_path / "a.json", document(paths))), "base_url": api.url}
    client = (await started({f"{'s' * 36}{n}": source for n in range(30)})).client()

    for query in ("", "long " * 51):
        page = await client.search(query)
        assert len(names(page)) == 5
        assert len(page.texts[0].encode()) <= 2_000


@pytest.mark.parametrize(
    "arguments",
    [{"query": "ö" * 129}, {"query": 5}, {"limit": 0}, {"limit": "few"}, {"limit": True}, {"q": "x"}],
)
async def test_bad_arguments_are_named(gateway, arguments):
    reply = await gateway.client().tool("search_tools", arguments)

    assert reply.code == "invalid_arguments"
    assert next(iter(arguments)) in reply.json["error"]["message"]
