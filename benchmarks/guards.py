"""The rules and the JWT that a guarded server is measured with."""

import json
import time
from functools import cache

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

_AUDIENCE = "https://tools.example/mcp"

RULES = """
[[policy.rules]]
effect = "allow"
sources = ["api", "shop"]
[[policy.rules]]
effect = "deny"
methods = ["DELETE"]
[[policy.rules]]
effect = "confirm"
operations = ["api_create*"]
"""
CONDITION = """
[[policy.rules]]
effect = "deny"
sources = ["shop"]
when = "args.quantity > 1000000"
"""


@cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


def key_set() -> str:
    public = jwt.get_algorithm_by_name("RS256").to_jwk(_key().public_key(), as_dict=True)
    return json.dumps({"keys": [public | {"kid": "only"}]})


def jwt_table(issuer: str) -> str:
    return f'[auth.jwt]\nissuer = "{issuer}"\naudience = "{_AUDIENCE}"\njwks_url = "{issuer}/keys"\n'


def token(issuer: str) -> str:
    claims = {"iss": issuer, "aud": _AUDIENCE, "sub": "benchmark", "exp": int(time.time()) + 3600}
    return jwt.encode(claims, _key(), "RS256", {"kid": "only"})
