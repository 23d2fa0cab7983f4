"""A mistake in a restriction, or an edit under one, never lets a caller do more."""

import logging
import tomllib
from contextlib import suppress

import pytest

from rushlight.gateway import Registry
from rushlight.gateway.tools.tool_list import list_tools
from rushlight.policies import Caller
from support.documents import document, write

OPEN = '[policy]\ndefault = "allow"\n'
DENY = OPEN + '[[policy.rules]]\neffect = "deny"\n'
EVERYTHING = {"shop_erase", "shop_tidy", "shop_pay", "post_erase", "post_tidy", "post_pay"}
POST = {name for name in EVERYTHING if name.startswith("post")}


def described(erase="erase", tidy="tidy", amount="amount"):
    schema = {"type": "object", "properties": {amount: {"type": "integer"}}}
    pay = {"operationId": "pay", "requestBody": {"content": {"application/json": {"schema": schema}}}}
    return document(
        {"/a": {"delete": {"operationId": erase}}, "/b": {"get": {"operationId": tidy}}, "/c": {"post": pay}}
    )


@pytest.fixture
def edit(tmp_path, api):
    """Writes the configuration. Its text goes on from the table of `shop`."""
    tables = ""
    for name in ("post", "shop"):
        write(tmp_path / f"{name}.json", described())
        tables += f'[sources.{name}]\nopenapi = "{name}.json"\nbase_url = "{api.url}"\n'
    return lambda text: write(tmp_path / "rushlight.toml", f"read_tool = true\n{tables}{text}")


async def runnable(gateway, caller=None, tool="call_tool"):
    client, names = gateway.client(caller), set()
    for operation in gateway.snapshot.catalogue.operations:
        arguments = {"body": {"amount": 500, "total": 500}} if operation.method == "POST" else {}
        if not (await client.tool(tool, {"name": operation.name, "arguments": arguments})).failed:
            names.add(operation.name)
    return names


@pytest.mark.parametrize("at_start", [True, False], ids=["start", "reload"])
@pytest.mark.parametrize(
    ("text", "left", "advice"),
    [
        ('exclude = "eraze"', POST, "Did you mean erase?"),
        ('exclude = { methods = "DELET" }', POST, "Did you mean DELETE?"),
        (DENY + 'operations = "shop_eraze"', POST, "Did you mean shop_erase?"),
        (DENY + 'operations = "shpo_erase"', set(), "Did you mean shop_erase?"),
        (DENY + 'operations = "erase"', set(), "no operation erase"),
        (DENY + 'sources = "shpo"\nmethods = "delete"', EVERYTHING - {"shop_erase", "post_erase"}, "shop?"),
        (DENY + 'sources = "shop"\nissuers = "locl"', POST, "Did you mean local?"),
        (
            DENY + 'sources = "shop"\nwhen = "has(args.body) && has(args.body.amuont)"',
            POST,
            "args.body.amuont",
        ),
        (DENY + 'operations = "shop_eraze*"', EVERYTHING, "matches no operation"),
        (DENY + "when = \"operation.method == 'delete'\"", EVERYTHING, "upper case"),
        (DENY + "operations = '*_pay'\nwhen = \"args.body.amount == '500'\"", EVERYTHING, "of type integer"),
        (
            DENY + 'roles = "guests"\n[auth.local]\nroles = "guest"',
            EVERYTHING,
            "no caller has the role guests",
        ),
    ],
)
async def test_a_wrong_name_widens_and_a_doubtful_one_warns(started, edit, at_start, text, left, advice):
    gateway = await started(config=edit(text if at_start else ""))
    if not at_start:
        edit(text)
        gateway.runtime.begin_reload()
        assert await runnable(gateway) == left
        await gateway.runtime.caught_up()

    assert await runnable(gateway) == left
    assert advice in " ".join(gateway.runtime.warnings)

    edit("")
    await gateway.reload()
    assert await runnable(gateway) == EVERYTHING and not gateway.runtime.warnings


async def test_a_cautious_override_with_a_wrong_name_keeps_its_effect(started, edit):
    gateway = await started(config=edit("overrides.tidi.read_only = false"))

    assert await runnable(gateway, tool="call_read_tool") == {"post_tidy"}
    assert await runnable(gateway) == EVERYTHING


async def test_what_is_excluded_inherited_or_not_loaded_is_no_wrong_name(started, edit, tmp_path):
    text = '[source_defaults]\nexclude = "erase"\n[sources.down]\nopenapi = "none.json"\n'
    config = edit(text + DENY + 'operations = ["shop_erase", "down_any"]')
    write(tmp_path / "post.json", described(erase="drop"))

    assert await runnable(await started(config=config)) == {"post_drop"} | EVERYTHING - {
        "shop_erase",
        "post_erase",
    }


async def test_a_programs_own_issuers_are_told_apart(started, edit):
    gateway = await started(config=edit(DENY + 'issuers = "partner"'))

    assert await runnable(gateway, Caller("staff", "a")) == EVERYTHING
    assert await runnable(gateway, Caller("partner", "a")) == set()


@pytest.mark.parametrize(
    ("text", "change", "tool"),
    [
        ('exclude = "erase"', {"erase": "drop"}, "call_tool"),
        ("overrides.tidy.read_only = false", {"tidy": "clean"}, "call_read_tool"),
        (DENY + 'operations = "shop_erase"', {"erase": "drop"}, "call_tool"),
        (
            DENY + 'operations = "shop_pay"\nwhen = "has(args.body.amount) && args.body.amount > 9"',
            {"amount": "total"},
            "call_tool",
        ),
    ],
)
async def test_a_documents_edit_opens_nothing_on_reload_or_restart(
    started, edit, tmp_path, text, change, tool
):
    config = edit(text)
    gateway = await started(config=config)
    before = await runnable(gateway, tool=tool)
    write(tmp_path / "shop.json", described(**change))

    await gateway.reload()

    assert await runnable(gateway, tool=tool) == before and "shop" in gateway.runtime.versions.held
    assert await runnable(await started(config=config), tool=tool) <= before


@pytest.mark.parametrize(
    ("text", "tool"),
    [
        ('exclude = "tidy"', "call_tool"),
        ('include = "pay"', "call_tool"),
        ("overrides.tidy.read_only = false", "call_read_tool"),
    ],
)
async def test_a_restriction_applies_while_its_source_cannot_load(started, edit, tmp_path, text, tool):
    gateway = await started(config=edit(""))
    write(tmp_path / "shop.json", "{ half")
    edit(text)

    gateway.runtime.begin_reload()
    assert "shop_tidy" not in await runnable(gateway, tool=tool)
    await gateway.runtime.caught_up()

    assert "shop_tidy" not in await runnable(gateway, tool=tool) and "shop_pay" in await runnable(gateway)


def is_toml(text):
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text) is not None
    return False


WHOLE = f"""exclude = "tidy"
[auth.tokens.ana]
token = "{"a" * 40}"
roles = ["clerk", "new"]
[auth.local]
roles = ["new"]
[policy]
default = "allow"
[[policy.rules]]
effect = "allow"
roles = "clerk"
[[policy.rules]]
effect = "deny"
roles = "new"
methods = "DELETE"
[[policy.rules]]
effect = "confirm"
operations = "post_pay"
[[rate_limits]]
calls = 100000
"""


@pytest.mark.slow
@pytest.mark.parametrize("text", [WHOLE, WHOLE.replace('default = "allow"\n', "")], ids=["open", "closed"])
@pytest.mark.parametrize("order", [iter, reversed], ids=["growing", "shrinking"])
async def test_no_beginning_of_a_file_grants_more_than_the_whole(started, edit, text, order):
    config = edit(text)
    whole, gateway = config.read_text(), await started(config=config)

    async def rights():
        auth = gateway.settings.auth
        ana = auth.caller_named("ana") if auth else Caller("anyone", "at all")
        return await runnable(gateway), await runnable(gateway, ana) if ana else set()

    before = await rights()
    assert before[1]
    # A cut that is not valid TOML changes nothing, so a sample of those will do.
    for end in order([end for end in range(len(whole)) if end % 25 == 0 or is_toml(whole[:end])]):
        config.write_text(whole[:end])
        gateway.runtime.begin_reload({config})
        await gateway.runtime.caught_up()

        assert all(now <= was for now, was in zip(await rights(), before, strict=True)), whole[:end]
        assert gateway.settings.rate_limits


async def test_a_shortened_file_revokes_at_once_and_lifts_at_sighup(started, edit, caplog):
    caplog.set_level(logging.INFO)
    tokens = [f'[auth.tokens.{name}]\ntoken = "{name * 40}"\n' for name in "ab"]
    config = edit(OPEN + tokens[0] + DENY.removeprefix(OPEN) + 'sources = "shop"\n' + tokens[1])
    gateway = await started(config=config)

    edit(OPEN + tokens[0])
    gateway.runtime.begin_reload({config})
    await gateway.runtime.caught_up()
    assert set(gateway.settings.auth.tokens) == {"a"} and await runnable(gateway) == POST
    assert "waits for SIGHUP" in caplog.text and "Reloaded: auth.tokens.b removed." in caplog.text

    await gateway.reload()
    assert await runnable(gateway) == EVERYTHING and "rule 1 (deny) removed" in caplog.text


async def test_the_log_names_what_a_document_gained_and_lost(started, edit, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    gateway = await started(config=edit(""))
    write(tmp_path / "shop.json", described(tidy="clean"))

    await gateway.reload()

    assert "Reloaded: source shop gained shop_clean and lost shop_tidy." in caplog.text


async def test_a_pinned_operation_cannot_take_one_of_the_gateways_names(started):
    registry = Registry()
    registry.add("tools", {"type": "object"}, lambda given: "mine", description="Mine")
    gateway = await started({"search": registry}, pin="search_*")

    tools, _ = await list_tools(gateway.snapshot, gateway.local_caller, direct=False)

    assert [tool["name"] for tool in tools] == ["search_tools", "get_tool_details", "call_tool"]
    assert (await gateway.client().call("search_tools")).texts == ["mine"]


async def test_the_operators_own_override_holds_nothing_back(started, edit):
    gateway = await started(config=edit(DENY + "read_only = false"))
    edit("overrides.pay.read_only = true\n" + DENY + "read_only = false")

    await gateway.reload()

    assert "shop_pay" in await runnable(gateway)


@pytest.mark.parametrize("last_line", ['roles = "admin"\n', 'default = "allow"\n'])
async def test_deleting_a_last_line_that_grants_revokes_at_once(started, edit, last_line):
    token = f'[auth.tokens.a]\ntoken = "{"a" * 40}"\n'
    rule = '[[policy.rules]]\neffect = "allow"\nroles = "admin"\n'
    text = rule + token if "roles" in last_line else token + "[policy]\n"
    gateway = await started(config=(config := edit(text + last_line)))
    assert await runnable(gateway, gateway.settings.auth.caller_named("a")) == EVERYTHING

    edit(text)
    gateway.runtime.begin_reload({config})

    assert await runnable(gateway, gateway.settings.auth.caller_named("a")) == set()


async def test_an_object_that_takes_any_key_hides_no_typo(started, edit, tmp_path):
    content = described()
    schema = content["paths"]["/c"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    schema |= {"properties": {}, "additionalProperties": {"type": "array"}}
    write(tmp_path / "post.json", content)

    for name, warnings in (("amount", 0), ("amuont", 1)):
        gateway = await started(config=edit(DENY + f'when = "args.body.{name} == 5"'))
        assert len(gateway.runtime.warnings) == warnings
