"""JWTs, against a real issuer on loopback."""

import asyncio
import hmac
import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.utils import base64url_encode

from rushlight.gateway.server.auth import jwts
from rushlight.gateway.server.auth.keys import FRESH_SECONDS, REFETCH_SECONDS, STALE_SECONDS
from support.issuer import private_key, signing_key


@pytest.fixture(autouse=True)
def trusted(gate, issuer):
    gate.configure(jwt=issuer.table)


@pytest.mark.parametrize("algorithm", ["RS256", "PS256", "ES256", "EdDSA"])
async def test_a_token_becomes_a_caller(gate, issuer, algorithm):
    issuer.publish("first", algorithm=algorithm)
    issuer.keys += [
        {"kty": "unheard-of"},
        {"kty": "RSA", "n": 3},
        {"kty": "oct", "k": "AAAA", "kid": "first"},
    ]
    token = issuer.token(algorithm=algorithm, roles=["admin", 3], scope="read write", team="birds")

    caller = await gate.ask(token)

    assert (caller.issuer, caller.subject, caller.claims["team"]) == (issuer.url, "ana", "birds")
    assert (caller.roles, caller.scopes) == ({"admin"}, {"read", "write"})
    assert token not in f"{caller!r} {caller.token} {caller.claims}"


@pytest.mark.parametrize(
    ("path", "claims", "roles"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["a"]}}, {"a"}),
        ("https://a.example/roles", {"https://a.example/roles": ["a"]}, {"a"}),
        ("access.my.app.roles", {"access": {"my.app": {"roles": ["a"]}}}, {"a"}),
        ("group", {"group": "not admin"}, {"not admin"}),
        ("group", {"group": {"admin": False}}, set()),
    ],
)
async def test_roles_come_from_the_named_claim(gate, issuer, path, claims, roles):
    gate.configure(jwt=issuer.table | {"roles_claim": path})

    assert (await gate.ask(issuer.token(roles=["other"], **claims))).roles == roles


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"exp": 1_000}, "expired"),
        ({"exp": None}, "lacks"),
        ({"exp": float("inf")}, "not valid"),
        ({"nbf": 2**40}, "not valid yet"),
        ({"aud": "another"}, "another audience"),
        ({"aud": None}, "lacks"),
        ({"iss": "http"}, "another issuer"),
        ({"sub": None}, "no subject"),
        ({"algorithm": "RS512"}, "algorithm"),
        ({"key": "second", "kid": "first"}, "not signed"),
    ],
)
async def test_a_faulty_token_is_refused_with_the_reason(gate, issuer, changes, reason):
    refusal = await gate.ask(issuer.token(**changes))

    assert refusal.status_code == 401
    assert 'error="invalid_token"' in refusal.headers["www-authenticate"]
    assert reason in json.loads(refusal.body)["error_description"]


@pytest.mark.parametrize("algorithm", ["none", "HS256", "RS256", ["RS256"], None])
async def test_the_public_key_signs_nothing(gate, issuer, algorithm):
    public = private_key("first").public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    parts = ({"alg": algorithm, "kid": "first"}, issuer.claims())
    signed = b".".join(base64url_encode(json.dumps(part).encode()) for part in parts)

    for signature in (b"", hmac.digest(public, signed, "sha256")):
        assert await gate.status((signed + b"." + base64url_encode(signature)).decode()) == 401


async def test_what_is_no_jwt_costs_the_issuer_nothing(gate, issuer):
    deep = base64url_encode(b"[" * 10_000).decode()
    for token in ("x", "a.b.c", "é.é.é", f"{deep}.e30.", "x" * 20_000):
        assert await gate.status(token) == 401
    assert not issuer.requests


async def test_a_missing_scope_is_named(gate, issuer):
    gate.configure(jwt=issuer.table | {"required_scopes": ["tools"]})

    refusal = await gate.ask(issuer.token(scope="other"))

    assert refusal.status_code == 403
    assert 'error="insufficient_scope"' in refusal.headers["www-authenticate"]
    assert 'scope="tools"' in refusal.headers["www-authenticate"]
    assert await gate.status(issuer.token(scp=["tools"])) == 200


async def test_a_verified_token_still_expires(gate, issuer):
    token = issuer.token(exp=int(time.time()) + 60)
    assert await gate.status(token) == 200

    gate.ahead = 100

    assert await gate.status(token) == 401


async def test_only_the_latest_tokens_are_remembered(gate, issuer, monkeypatch):
    monkeypatch.setattr(jwts, "MAX_VERIFIED", 2)
    tokens = [issuer.token(sub=name) for name in "abc"]
    callers = [await gate.ask(token) for token in tokens]

    assert await gate.ask(tokens[2]) is callers[2]
    assert await gate.ask(tokens[0]) is not callers[0]


async def test_a_rotated_key_works_and_the_old_one_stops(gate, issuer):
    old = issuer.token()
    assert await gate.status(old) == 200

    issuer.publish("second")
    gate.ahead = REFETCH_SECONDS

    assert await gate.status(issuer.token("second")) == 200
    assert await gate.status(old) == 401


async def test_a_withdrawn_key_stops_with_no_new_one_seen(gate, issuer):
    token = issuer.token()
    assert await gate.status(token) == 200

    issuer.publish()
    gate.ahead = FRESH_SECONDS + 1

    assert await gate.status(token) == 401


async def test_a_token_may_name_no_key(gate, issuer):
    issuer.publish("second", "first")

    assert await gate.status(jwt.encode(issuer.claims(), signing_key("first"), "RS256")) == 200


async def test_a_crowd_and_made_up_key_ids_share_one_fetch(gate, issuer):
    assert set(await asyncio.gather(*(gate.status(issuer.token()) for _ in range(10)))) == {200}
    assert {await gate.status(issuer.token(kid=f"k{n}")) for n in range(10)} == {401}
    assert len(issuer.asked("/keys")) == 1


async def test_the_last_good_keys_serve_for_a_day_while_the_issuer_is_down(gate, issuer):
    assert await gate.status(issuer.token()) == 200
    issuer.close()
    gate.ahead = FRESH_SECONDS + 1
    gate.configure(jwt=issuer.table, tokens={"ben": {"token": "b" * 40}})

    assert await gate.status(issuer.token(sub="new")) == 200
    assert await gate.status(issuer.token("second")) == 503
    gate.ahead = STALE_SECONDS + 1
    assert await gate.status(issuer.token(sub="new")) == 503
    assert await gate.status("b" * 40) == 200


async def test_an_issuer_that_is_down_at_first_is_asked_again(gate, issuer):
    issuer.down = True
    assert await gate.status(issuer.token()) == 503

    issuer.down = False
    gate.ahead = REFETCH_SECONDS

    assert await gate.status(issuer.token()) == 200


async def test_discovery_must_name_the_same_issuer(gate, issuer, caplog):
    issuer.name = issuer.url + "/"
    assert await gate.status(issuer.token()) == 503
    assert "calls itself" in caplog.text

    gate.configure(jwt=issuer.table | {"jwks_url": f"{issuer.url}/keys"})
    assert await gate.status(issuer.token()) == 200
