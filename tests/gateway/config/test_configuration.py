import pytest

from rushlight.gateway import ConfigError, Gateway
from support.documents import library, write


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('mdoe = "direct"', "mdoe: unknown key; did you mean mode?"),
        ("[limits]\nreply_byte = 1", "limits.reply_byte: unknown key; did you mean reply_bytes?"),
        (
            '[sources.a]\nopenapi = "a.json"\nbaseurl = "x"',
            "sources.a.baseurl: unknown key; did you mean base_url?",
        ),
        ('[sources.a_b]\nopenapi = "a.json"', 'try "a-b"'),
        ('[sources.a]\nopenapi = "a.json"\npython = "a:b"', "sources.a: needs exactly one of"),
        (
            '[sources.a]\nopenapi = "${RUSHLIGHT_UNSET}"',
            "sources.a.openapi: the variable RUSHLIGHT_UNSET is not set",
        ),
        ('[sources.a]\nopenapi = ""', "sources.a.openapi: should be a path or a URL"),
        ('[sources.a]\nopenapi = "a\\u0000"', "sources.a.openapi: should be a path or a URL"),
        ('[cursors]\nkeys = ["tiny-secret"]', "cursors.keys.0: should have at least 32 characters"),
        ("[source_defaults]\ntimeout = 1", "source_defaults.timeout: unknown key"),
        ('include = ["gone.toml"]', "gone.toml"),
        ("sources = 1", "sources: should be tables"),
        ("mode = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, said):
    with pytest.raises(ConfigError) as caught:
        Gateway(config=write(tmp_path / "rushlight.toml", text))

    assert said in str(caught.value)
    assert "tiny-secret" not in str(caught.value)


async def test_many_services_share_defaults(started, tmp_path, api):
    folder = tmp_path / "kök"
    write(folder / "sources.d" / "specs" / "böcker.json", library(2))
    write(folder / "sources.d" / "a.toml", '\ufeff[sources.east]\r\nopenapi = "specs/böcker.json"\r\n')
    write(
        folder / "sources.d" / "b.toml", '[sources.west]\nopenapi = "specs/böcker.json"\nheaders.X-Own = "w"'
    )
    token = write(folder / "token", "first-token\n")
    text = f"""\ufeffinclude = ["sources.d/*.toml"]\r
        [source_defaults]\r
        base_url = "{api.url}/{{source}}"\r
        headers.Authorization = "Bearer ${{file:token}}"\r
    """
    client = (await started(config=write(folder / "rushlight.toml", text))).client()

    await client.call("east_read0", {"id": "a"})
    token.write_text("the-second-token")
    await client.call("west_read0", {"id": "a"})

    assert [(r.target, r.headers["authorization"], r.headers["x-own"]) for r in api.requests] == [
        ("/east/records0/a", "Bearer first-token", None),
        ("/west/records0/a", "Bearer the-second-token", "w"),
    ]


async def test_operations_are_chosen_and_redescribed(started, lib):
    curated = lib | {
        "include": [{"tags": "Loan desk", "paths": "/records?/*"}, "read1*", {"paths": "/records5/*"}],
        "exclude": ["lib_read1??*", "read1*0", {"operations": "read1*", "tags": "shelf*"}],
        "overrides": {
            "read12": {"description": "Print a card. Needs paper.", "aliases": "badge", "read_only": False}
        },
    }
    client = (await started({"lib": curated})).client()

    assert (await client.search("badge")).json["tools"][0] == {
        "name": "lib_read12",
        "summary": "Print a card.",
        "args": "id,copies?:int",
    }
    details = (await client.details("lib_read12")).json
    assert details["description"] == "Print a card. Needs paper."
    assert details["annotations"] == {"destructiveHint": True}
    found = {
        name: not (await client.details(f"lib_{name}")).failed
        for name in ("remove5", "read4", "read10", "read16")
    }
    assert found == {"remove5": True, "read4": False, "read10": False, "read16": False}
