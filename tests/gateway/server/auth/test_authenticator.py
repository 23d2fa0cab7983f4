"""Static tokens, proxies, metadata, and the `[auth]` table."""

import json

import pytest
from pydantic import ValidationError

from rushlight.gateway.config.auth import AuthSettings
from rushlight.gateway.config.settings import HttpSettings
from rushlight.gateway.server.auth import static
from rushlight.gateway.system.secrets import Interpolated
from rushlight.policies.caller import Caller

ANA, BEN = "a" * 40, "b" * 40
PROXY = {"header": "X-User", "roles_header": "X-Roles", "addresses": ["10.0.4.0/24"]}
METADATA = "/.well-known/oauth-protected-resource"


async def test_with_no_way_to_sign_in_everyone_is_refused(gate):
    assert await gate.status(ANA) == 401
    gate.configure(local={"roles": ["admin"]})
    assert await gate.status() == 401


async def test_a_static_token_works_until_it_is_revoked(gate):
    gate.configure(tokens={"ana": {"token": ANA, "roles": "admin"}, "ben": {"token": BEN}})
    caller = await gate.ask(headers=[("authorization", f"bearer  {ANA}")])
    assert caller == Caller("token", "ana", frozenset({"admin"})) and caller.token is None
    assert {await gate.status(near) for near in (ANA[:-1], ANA + "a", ANA.upper(), "\udcff")} == {401}
    assert await gate.status(ANA, [("authorization", f"Bearer {BEN}")]) == 401

    gate.configure(tokens={"ben": {"token": BEN}})

    assert (await gate.status(ANA), await gate.status(BEN)) == (401, 200)


async def test_a_token_follows_its_file(gate, tmp_path, monkeypatch):
    monkeypatch.setattr(static, "REINDEX_SECONDS", -1)
    (tmp_path / "token").write_text(ANA)
    gate.configure(tokens={"ana": {"token": Interpolated("${file:token}", tmp_path)}})
    assert await gate.status(ANA) == 200

    (tmp_path / "token").write_text(BEN + "b")
    assert (await gate.status(ANA), await gate.status(BEN + "b")) == (401, 200)

    (tmp_path / "token").write_text("short")
    assert await gate.status("short") == 401


@pytest.mark.parametrize("peer", ["10.0.4.7", "::ffff:10.0.4.7"])
async def test_a_listed_proxy_names_the_caller(gate, peer):
    gate.configure(proxy=PROXY)

    caller = await gate.ask(headers=[("x-user", "zoë"), ("x-roles", "a, b,")], peer=peer)

    assert caller == Caller("proxy", "zoë", frozenset("ab"))


@pytest.mark.parametrize(
    ("peer", "headers"),
    [
        ("10.0.5.7", [("x-user", "ana"), ("x-forwarded-for", "10.0.4.7")]),
        ("a socket", [("x-user", "ana")]),
        ("10.0.4.7", [("x-user", " ")]),
        ("10.0.4.7", [("x_user", "ana")]),
        ("10.0.4.7", [("x-user", "ana"), ("x-user", "ben")]),
        ("10.0.4.7", [("x-user", "ana"), ("x-roles", "admin"), ("x-roles", "guest")]),
    ],
)
async def test_any_other_claim_of_identity_is_refused(gate, peer, headers):
    gate.configure(proxy=PROXY)

    assert await gate.status(headers=headers, peer=peer) == 401


async def test_one_name_from_three_origins_is_three_callers(gate, issuer):
    gate.configure(proxy=PROXY, jwt=issuer.table, tokens={"ana": {"token": ANA}})
    proxied = await gate.ask(headers=[("x-user", "ana")], peer="10.0.4.7")

    callers = [proxied, await gate.ask(ANA), await gate.ask(issuer.token()), Caller("local", "ana")]

    assert {caller.subject for caller in callers} == {"ana"}
    assert len({caller.identity for caller in callers}) == 4


async def test_a_refusal_leads_to_the_metadata_whatever_the_host_header(gate, issuer):
    gate.configure(jwt=issuer.table)
    gate.settings.http = HttpSettings(public_url="https://tools.example/a/mcp")

    refusal = await gate.ask(headers=[("host", "other.example")])

    expected = f'Bearer resource_metadata="https://tools.example{METADATA}/a/mcp"'
    assert refusal.headers["www-authenticate"] == expected
    for path in (METADATA, f"{METADATA}/a/mcp"):
        metadata = json.loads(gate.authenticator.well_known(path).body)
        assert metadata["resource"] == "https://tools.example/a/mcp"
        assert metadata["authorization_servers"] == [issuer.url]
    assert gate.authenticator.well_known(f"{METADATA}/other") is None


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"tokens": {"a": {"token": "short"}}}, "should have 32"),
        ({"tokens": {"a": {"token": ANA}, "b": {"token": ANA}}}, "same token"),
        ({"jwt": {"issuer": "token", "audience": "a"}}, "URL"),
        ({"jwt": {"issuer": "http://id.example", "audience": "a"}}, "use https"),
        ({"jwt": {"issuer": "https://id.example", "audience": []}}, "empty"),
        ({"jwt": {"issuer": "https://id.example", "audience": "a", "algorithms": ["HS256"]}}, "RS256"),
        ({"proxy": PROXY | {"addresses": []}}, "at least 1"),
        ({"proxy": PROXY | {"addresses": "0.0.0.0/0"}}, "anyone"),
        ({"proxy": PROXY | {"addresses": "nginx"}}, "IP address"),
    ],
)
def test_an_unsafe_table_is_refused(table, cause):
    with pytest.raises(ValidationError, match=cause) as caught:
        AuthSettings(**table)
    assert ANA not in str(caught.value)
