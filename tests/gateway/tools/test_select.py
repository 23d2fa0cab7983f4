"""`select` on the call itself."""

import pytest

from rushlight.gateway import Registry, Result

ROWS = {"rows": [{"id": 2**63 + n, "text": "x" * 90} for n in range(400)], "none": [], "zero": 0}


@pytest.fixture
async def own(started):
    registry, ran = Registry(), []
    schema = {"type": "object", "properties": {"give": {}, "select": {}}}
    registry.add(
        "write", schema, lambda given: ran.append(given) or given.get("give", ROWS), description="Write"
    )
    registry.add(
        "fail", schema, lambda given: Result([{"type": "text", "text": "[1]"}], True), description="Fail"
    )
    client = (await started({"own": registry})).client()
    client.ran = ran
    return client


@pytest.mark.parametrize(
    ("select", "text"), [("rows[1].id", str(2**63 + 1)), ("zero", "0"), ("length(none)", "0")]
)
async def test_only_the_selection_is_read(own, select, text):
    assert (await own.call("own_write", select=select)).texts == [text]


@pytest.mark.parametrize("select", ["rows[", "count(rows)", "a" * 1001])
async def test_a_wrong_expression_runs_nothing(own, select):
    assert (await own.call("own_write", select=select)).code == "invalid_arguments" and not own.ran


@pytest.mark.parametrize("select", ["items", "length(items)", "rows[].name", "{a:a,b:[b]}"])
async def test_a_miss_keeps_the_result_so_that_a_write_need_not_run_again(own, select):
    missed = await own.call("own_write", select=select)
    step = missed.note["next"]

    assert not missed.failed and "rows" in missed.note["shape"] and await own.whole(missed) == missed
    assert (await own.tool(step["tool"], step["arguments"] | {"select": "length(rows)"})).json == 400
    assert (await own.whole(await own.tool(step["tool"], step["arguments"]))).json == ROWS
    assert len(own.ran) == 1


async def test_errors_text_and_empty_results_come_as_they_are(own):
    assert (await own.call("own_fail", select="[0]")).texts == ["[1]"]
    assert (await own.call("own_write", {"give": "plain"}, select="a")).texts == ["plain"]
    assert (await own.call("own_write", {"give": []}, select="[].a")).texts == ["[]"]


async def test_beside_the_name_it_is_the_gateways(own):
    await own.tool("call_tool", {"name": "own_write", "give": [1], "select": "[0]"})
    await own.call("own_write", {"select": "theirs"})

    assert own.ran == [{"give": [1]}, {"select": "theirs"}]


async def test_long_json_opens_with_a_short_page(own):
    for select in (None, "rows"):
        first = await own.call("own_write", select=select)

        assert len("".join(first.texts)) <= 3_000 and "script" in first.note["hint"]
        assert (await own.whole(first)).json == (ROWS["rows"] if select else ROWS)
