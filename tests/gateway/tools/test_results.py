import json
from pathlib import Path
from urllib.parse import urlsplit

import jmespath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rushlight.catalogue import ToolError
from rushlight.gateway import Blob, Registry, Result
from rushlight.gateway.store.memory import MemoryStore
from rushlight.gateway.tools.results.shape import sketch_of
from rushlight.policies import Caller

ANA, BEN = Caller("test", "ana"), Caller("test", "ben")
LOANS = {"total": 900, "loans": [{"id": n, "by": {"name": "Åsa 李"}, "fine": None} for n in range(900)]}


@pytest.fixture
def giving(started):
    """A gateway whose one operation, `s_give`, returns `value`."""

    async def start(value, **settings):
        registry = Registry()
        registry.add("give", {"type": "object"}, lambda arguments: value)
        return await started({"s": registry}, **settings)

    return start


def cursor_of(reply):
    return reply.note["next"]["arguments"]["arguments"]["cursor"]


async def pages(client, reply):
    found = [reply]
    while step := found[-1].note.get("next"):
        found.append(await client.tool(step["tool"], step["arguments"]))
    return found


@pytest.mark.parametrize("text", ["é" * 1_001, "😀" * 5_000, "a" * 2_001, 'x"\n東' * 3_000])
async def test_pages_fit_and_join_to_the_whole(giving, text):
    client = (await giving(text, limits={"reply_bytes": 2_000})).client()

    found = await pages(client, await client.call("s_give"))

    assert "".join(page.texts[0] for page in found) == text
    assert max(len("".join(page.texts).encode()) for page in found) <= 2_000


async def test_select_picks_from_the_whole_result_without_running_it_again(started, lib, api):
    api.answer(LOANS)
    client = (await started({"lib": lib})).client()
    first = await client.call("lib_read0", {"id": "a"})

    async def select(expression):
        return await client.call("read_result", {"cursor": cursor_of(first), "select": expression})

    assert first.note["shape"] == "{total,loans:[900 of {id,by:{name},fine}]}"
    assert (await select("loans[-1].id")).json == 899
    assert (await select("join('', loans[:2].by.name)")).json == "Åsa 李Åsa 李"
    assert (await client.whole(await select("loans"))).json == LOANS["loans"]
    for wrong in ("loans[", "abs(loans)", "to_string(abs(loans))", "&id"):
        refused = await select(wrong)
        assert refused.code == "invalid_arguments"
        assert len(refused.texts[0]) < 600
    assert len(api.requests) == 1


async def test_long_json_begins_with_a_sample_and_a_selection_that_works(giving):
    client = (await giving(LOANS)).client()
    first, second, *_ = found = await pages(client, await client.call("s_give"))
    example = first.note["hint"].rpartition(" ")[2]
    picked = await client.call("read_result", {"cursor": cursor_of(first), "select": example})

    assert len(first.texts[0].encode()) <= 4_000 < 19_000 < len(second.texts[0].encode())
    assert json.loads("".join(page.texts[0] for page in found)) == LOANS
    assert example == "loans[].{id:id,fine:fine}"
    assert (await client.whole(picked)).json[899] == {"id": 899, "fine": None}


async def test_select_keeps_digits(giving):
    row = '{"id":123456789012345678901234567890,"rate":0.10000000000000000001,"fee":1.50}'
    client = (await giving(f"[{','.join([row] * 400)}]")).client()
    cursor = cursor_of(await client.call("s_give"))

    picked = await client.call("read_result", {"cursor": cursor, "select": "max_by([?fee > `1`], &rate)"})

    assert picked.texts == [row]


async def test_a_select_that_multiplies_its_input_is_refused(giving):
    client = (await giving(LOANS, limits={"result_bytes": 1_000_000})).client()
    cursor = cursor_of(await client.call("s_give"))

    reply = await client.call("read_result", {"cursor": cursor, "select": "|".join(["[@,@]"] * 8)})

    assert reply.code == "too_large"


async def test_a_kept_result_is_private_rechecked_and_expires(giving, clock):
    allowed = [True]
    gateway = await giving(LOANS, clock=clock, hook=lambda c, o, arguments: arguments is None or allowed[0])
    arguments = {"cursor": cursor_of(await gateway.client(ANA).call("s_give"))}
    foreign = await gateway.client(BEN).call("read_result", arguments)
    assert foreign.code == "invalid_cursor"

    allowed[0] = False
    assert (await gateway.client(ANA).call("read_result", arguments)).texts == foreign.texts
    allowed[0] = True
    assert not (await gateway.client(ANA).call("read_result", arguments)).failed
    clock.now += 601
    assert (await gateway.client(ANA).call("read_result", arguments)).texts == foreign.texts


async def test_a_caller_within_their_share_loses_nothing(clock):
    store = MemoryStore(owner_bytes=25_000, total_bytes=35_000, clock=clock)
    for owner, key in [("ben", "b"), ("ana", "a1"), ("ana", "a2"), ("ana", "a3")]:
        await store.keep(owner, key, b"x" * 10_000, 60)

    with pytest.raises(ToolError, match="no room"):
        await store.keep("cy", "c", b"x" * 13_000, 60)

    assert [await store.read(key, 0, 1) for key in ("b", "a1", "a2", "a3")] == [b"x", None, b"x", b"x"]


async def test_a_result_that_cannot_be_kept_says_so_and_is_no_error(giving):
    reply = await (await giving(LOANS, limits={"kept_bytes": 1_000})).client().call("s_give")

    assert not reply.failed
    assert "next" not in reply.note
    assert reply.note["hint"].startswith("Cut short")


async def test_a_result_past_the_hard_limit_is_refused(giving):
    reply = await (await giving("x" * 50_000, limits={"result_bytes": 40_000})).client().call("s_give")

    assert reply.code == "too_large"


async def test_structured_content_goes_only_with_a_whole_result_and_is_never_lost(giving):
    small = await (await giving(Result([], structured={"id": 1}))).client().call("s_give")
    client = (await giving(Result([{"type": "text", "text": "Done"}], structured=LOANS))).client()
    large = await client.call("s_give")

    assert (small.json, small.result["structuredContent"]) == ({"id": 1}, {"id": 1})
    assert "structuredContent" not in large.result
    assert json.loads((await client.whole(large)).texts[0].removeprefix("Done\n")) == LOANS


async def test_small_images_pass_and_other_bytes_become_a_private_file(giving):
    blobs = [Blob(b"png", "image/png"), Blob(b"\0" * 300_000, "image/png", "../../.profile")]
    gateway = await giving(Result(blobs))

    image, link = (await gateway.client().call("s_give")).result["content"]
    path = Path(urlsplit(link["uri"]).path)

    assert image == {"type": "image", "mimeType": "image/png", "data": "cG5n"}
    assert (path.name, path.read_bytes()) == ("profile", blobs[1].data)
    assert path.stat().st_mode & 0o77 == path.parent.stat().st_mode & 0o77 == 0
    await gateway.close()
    assert not path.parent.exists()


async def test_a_file_argument_must_be_under_a_listed_folder(started, tmp_path):
    registry, outbox = Registry(), tmp_path / "outbox"

    @registry.operation
    async def read(file: Blob) -> str:
        return file.data.decode()

    outbox.mkdir()
    (outbox / "a b.txt").write_text("open")
    (tmp_path / "secret.txt").write_text("hidden")
    (outbox / "link.txt").symlink_to(tmp_path / "secret.txt")
    client = (await started({"s": registry}, files={"upload_folders": [outbox]})).client()

    for value in (str(outbox / "a b.txt"), (outbox / "a b.txt").as_uri(), "open", "data:;base64,b3Blbg=="):
        assert (await client.call("s_read", {"file": value})).texts == ["open"]
    for value in (
        tmp_path / "secret.txt",
        outbox / "link.txt",
        f"{outbox}/../secret.txt",
        outbox,
        "notes.pdf",
    ):
        assert (await client.call("s_read", {"file": str(value)})).code == "invalid_arguments"


json_values = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=200), inner, max_size=9),
)


@given(json_values)
def test_a_shape_is_short_and_exists_for_every_container(value):
    sketch = sketch_of(json.dumps(value).encode())

    assert (sketch is not None) == isinstance(value, list | dict)
    if sketch:
        assert len(sketch.shape.encode()) <= 900
        assert jmespath.search(sketch.example, value) is not None
