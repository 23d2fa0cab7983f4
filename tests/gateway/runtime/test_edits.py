"""Reloads, where the edit is to the policy or to what it guards."""

import pytest

from rushlight.gateway.runtime.health import report
from support.documents import library, write

ALLOW_ALL = '[[policy.rules]]\neffect = "allow"\n'
BROKEN_DENY = '[[policy.rules]]\neffect = "deny"\noperatons = "lib_read2"\n'


def rule(effect, pattern, more=""):
    return f'[[policy.rules]]\neffect = "{effect}"\noperations = "{pattern}"\n{more}\n'


def token(name, more=""):
    return f'[auth.tokens.{name}]\ntoken = "{name * 20}"\n{more}\n'


@pytest.fixture
def edit(tmp_path, api):
    write(tmp_path / "specs/lib.json", library(4))
    source = f'[sources.all]\nopenapi = "specs"\nbase_url = "{api.url}"\n'
    return lambda text: write(tmp_path / "rushlight.toml", source + text)


async def shown(gateway):
    return {
        hit["name"].removeprefix("lib_") for hit in (await gateway.client().search(limit=20)).json["tools"]
    }


def renamed(path):
    content = library(5)
    content["paths"]["/records1/{id}"]["delete"]["operationId"] = "discard1"
    write(path, content)


@pytest.mark.parametrize("pattern", ["lib_remove1", "lib_remove*"])
async def test_a_renamed_operation_waits_for_its_rule(started, edit, tmp_path, pattern):
    gateway = await started(config=edit(ALLOW_ALL + rule("deny", pattern)))
    before = await shown(gateway)
    renamed(tmp_path / "specs/lib.json")

    await gateway.reload()

    assert await shown(gateway) == before
    assert "lib_discard1" in (await report(gateway.runtime))["sources"][0]["problems"][0]

    edit(ALLOW_ALL + rule("deny", "lib_discard1"))
    gateway.runtime.begin_reload()
    assert "remove1" not in await shown(gateway)
    await gateway.reload()

    assert await shown(gateway) == {"read0", "read2", "remove3", "read4"}


async def test_a_renamed_source_waits_for_its_rule(started, edit, tmp_path):
    gateway = await started(config=edit(ALLOW_ALL + rule("deny", "lib_remove*")))
    (tmp_path / "specs/lib.json").rename(tmp_path / "specs/books.json")

    await gateway.reload()

    assert not await shown(gateway) and "books" in gateway.runtime.versions.held


async def test_an_operation_may_go_if_no_rule_names_it(started, edit, tmp_path):
    gateway = await started(config=edit(ALLOW_ALL + '[[policy.rules]]\neffect = "deny"\nmethods = "DELETE"'))
    write(tmp_path / "specs/lib.json", library(1))

    await gateway.reload()

    assert await shown(gateway) == {"read0"}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (ALLOW_ALL, ALLOW_ALL + rule("deny", "lib_re*d0") + BROKEN_DENY, {"read2", "remove1", "remove3"}),
        (ALLOW_ALL + rule("deny", "lib_read2"), ALLOW_ALL + BROKEN_DENY, {"read0", "remove1", "remove3"}),
        (rule("allow", "lib_read0"), rule("allow", "lib_read0") + ALLOW_ALL + BROKEN_DENY, {"read0"}),
        (rule("allow", "lib_read0"), rule("allow", "lib_read0", 'when = "(("'), {"read0"}),
        (rule("allow", "lib_read0"), rule("allow", "lib_read2", 'when = "(("'), set()),
        (rule("allow", "lib_read0"), '[[polcy.rules]]\neffect = "allow"', {"read0"}),
    ],
    ids=["new deny", "broken deny", "new allow waits", "broken allow", "removed allow", "misspelt table"],
)
async def test_a_broken_rule_opens_nothing_and_blocks_no_restriction(started, edit, before, after, expected):
    gateway = await started(config=edit(before))
    edit(after)

    await gateway.reload()

    assert await shown(gateway) == expected and gateway.runtime.loader.faults


async def test_a_token_is_revoked_despite_a_typo_beside_it(started, edit):
    gateway = await started(config=edit(ALLOW_ALL + token("ana") + token("bo") + token("cy")))
    edit(ALLOW_ALL + token("ana", "rolse = 1") + '[auth.tokens.cy]\ntoken = ""\n' + token("di"))

    await gateway.reload()

    assert set(gateway.settings.auth.tokens) == {"ana", "di"}


async def test_a_last_good_version_keeps_the_rule_that_was_mended_for_its_successor(started, edit, tmp_path):
    gateway = await started(config=edit(ALLOW_ALL + rule("deny", "lib_remove*")))
    write(tmp_path / "specs/lib.json", "{ half")
    edit(ALLOW_ALL + rule("deny", "lib_discard*"))

    await gateway.reload()
    assert await shown(gateway) == {"read0", "read2"}

    renamed(tmp_path / "specs/lib.json")
    await gateway.reload()
    assert await shown(gateway) == {"read0", "read2", "remove3", "read4"}
