"""Several questions in one search, and what the best hit of each says."""

import random
import string

import pytest

from rushlight.gateway import Registry
from rushlight.gateway.tools.snapshot import Snapshot
from support.documents import document, write

ANIMALS = "otter heron newt vole stoat badger finch marten pike toad wren hare".split()


def names(reply):
    return [hit["name"] for hit in reply.json["tools"]]


def described(reply):
    return [hit["name"] for hit in reply.json["tools"] if "args" in hit]


def zoo():
    registry = Registry()
    for animal in ANIMALS:
        for verb in ("feed", "weigh", "wash"):
            schema = {"type": "object", "properties": {animal: {"type": "integer"}}, "required": [animal]}
            registry.add(
                f"{verb}_{animal}",
                schema,
                lambda given: given,
                description=f"{verb} the {animal}",
                tags=[verb],
            )
    return registry


@pytest.fixture
async def client(started):
    return (await started({"zoo": zoo(), "park": zoo()})).client()


async def test_questions_take_turns_and_a_cursor_continues_the_list(client):
    questions = ["feed otter source:zoo", "weigh heron source:park tag:weigh"]
    alone = [names(await client.search(question, 5)) for question in questions]

    first = await client.search("; ".join(questions))
    second = await client.search(cursor=first.json["next_cursor"])

    assert names(first) + names(second) == [name for turn in zip(*alone, strict=True) for name in turn]
    assert described(first) == ["zoo_feed_otter", "park_weigh_heron"]
    assert [hit["args"] for hit in first.json["tools"][:2]] == ["otter:int", "heron:int"]
    assert not described(second) and "also" not in second.json


async def test_every_question_gets_a_hit_whatever_the_limit(client):
    query = ";".join(f"wash {animal} source:zoo" for animal in ANIMALS)

    first = await client.search(query, 2)
    second = await client.search(query.replace(";", " ; "), cursor=first.json["next_cursor"])

    assert names(first) == described(first) == [f"zoo_wash_{animal}" for animal in ANIMALS]
    assert len(names(second)) == 2 and not set(names(second)) & set(names(first))


async def test_a_shared_best_hit_is_listed_once_and_blank_questions_are_none(client):
    page = await client.search(";zoo_feed_newt;; feed newt source:zoo ;")

    assert described(page) == ["zoo_feed_newt"]
    assert len(set(names(page))) == 5


async def test_a_hint_names_the_questions_that_nothing_fits(client):
    page = await client.search("feed otter; launch rockets; tune the otter piano; wash newt source:nowhere")

    assert page.json["hint"].startswith(
        "Nothing matches 'launch rockets', 'wash newt source:nowhere'. Weak match for 'tune the otter piano'."
    )
    assert "hint" not in (await client.search("feed otter; wash newt")).json


@pytest.mark.parametrize(
    ("query", "cause"),
    [("a;" * 13, "13 questions"), ("otter;" + "é" * 129, "Question 2"), (";" * 100_000, "too long")],
)
async def test_no_question_is_dropped_silently(client, query, cause):
    reply = await client.search(query)

    assert reply.code == "invalid_arguments" and cause in reply.json["error"]["message"]


async def test_a_semicolon_in_a_quoted_tag_separates_nothing(started):
    registry = zoo()
    registry.add("rest", {"type": "object"}, lambda given: given, tags=["Day; night"])
    client = (await started({"zoo": registry})).client()

    for query in ('tag:"Day; night"', "tag:day-night"):
        assert names(await client.search(query)) == ["zoo_rest"]


async def test_also_names_only_close_runners_up(client):
    close = await client.search("otter", 2)
    following = await client.search(cursor=close.json["next_cursor"], limit=4)

    assert close.json["also"] == names(following)
    for query in ("zoo_feed_otter", "", "source:zoo"):
        assert "also" not in (await client.search(query, 2)).json


async def test_browsing_has_no_best_hit(client):
    assert not described(await client.search("source:zoo"))


async def test_lines_are_written_once_and_a_broken_schema_costs_only_its_own(client, monkeypatch, caplog):
    before = await client.search("zoo_feed_otter", 1)
    monkeypatch.setattr(Snapshot, "prepare", lambda *_: 1 / 0)

    after = await client.search("zoo_feed_otter; zoo_feed_newt", 1)

    assert after.json["tools"] == [
        *before.json["tools"],
        {"name": "zoo_feed_newt", "summary": "feed the newt"},
    ]
    assert "Cannot describe zoo_feed_newt" in caplog.text


@pytest.mark.parametrize("count", [1, 3, 4, 6, 12])
async def test_a_default_page_fits_whatever_the_questions_and_schemas(started, tmp_path, api, count):
    fields = {f'f"{n}\\é': {"enum": ["\n" * 9, "b"]} for n in range(200)}
    content = {"content": {"application/json": {"schema": {"type": "object", "properties": fields}}}}
    item = {"summary": '"\\' * 200, "deprecated": True, "requestBody": content, "responses": {"200": content}}
    paths = {f"/{'long/' * 40}{n}": {"post": item | {"tags": [f"t{n % count}"]}} for n in range(30)}
    source = {"openapi": str(write(tmp_path / "a.json", document(paths))), "base_url": api.url}
    client = (await started({"s" * 40: source})).client()
    chance = random.Random(0)
    noise = (
        "".join(chance.choices(string.ascii_letters + string.digits + '"\\', k=243)) for _ in range(count)
    )

    page = await client.search(";".join(f"long tag:t{n} {text}" for n, text in enumerate(noise)))

    assert len(names(page)) == max(5, count) and len(described(page)) == count
    assert len(page.texts[0].encode()) <= 2_000 + 500 * max(0, count - 3)


async def test_a_cursor_is_short(client):
    assert len((await client.search("list the members of a team; feed otter")).json["next_cursor"]) <= 80


async def test_a_short_page_goes_on_though_some_questions_have_no_hit(client):
    first = await client.search("otter;weather;invoice;payroll", 1)

    second = await client.search(cursor=first.json["next_cursor"])

    assert len(names(second)) == 1 and names(second) != names(first)
