"""From a client's token to the API's headers, through `rushlight stream`."""

import re

import httpx2
import pytest

from support.documents import write
from support.gateways import streaming
from support.http import post
from support.issuer import AUDIENCE

BEN = "b" * 40
WHO = {"operationId": "who", "parameters": [{"name": "X-User", "in": "header", "required": True}]}
DOCUMENT = {"openapi": "3.1.0", "info": {"title": "Desk", "version": "1"}, "paths": {"/who": {"get": WHO}}}


@pytest.mark.slow
def test_each_way_to_sign_in_reaches_the_api_without_its_token(tmp_path, api, issuer):
    write(tmp_path / "desk.json", DOCUMENT)
    text = f"""
        [sources.desk]
        openapi = "desk.json"
        base_url = "{api.url}"
        caller_headers = {{ X-User = "{{issuer}} {{subject}}" }}
        [sources.own]
        openapi = "desk.json"
        base_url = "{api.url}"
        caller_headers = {{ X-User = "{{subject}}" }}
        auth.exchange = {{ token_url = "{issuer.url}/token", client_id = "a", client_secret = "a-secret" }}
        [auth]
        tokens.ben.token = "{BEN}"
        jwt = {{ issuer = "{issuer.url}", audience = "{AUDIENCE}" }}
        proxy = {{ header = "X-Proxied", addresses = "127.0.0.1" }}
        [policy]
        default = "allow"
    """
    token = issuer.token()
    with streaming("--config", write(tmp_path / "rushlight.toml", text)) as gateway:

        def call(tool, name="desk_who", **options):
            return post(gateway.url, "tools/call", {"name": tool, "arguments": {"name": name}}, **options)

        refusal = call("call_tool")
        assert refusal.status_code == 401
        assert call("call_tool", token=issuer.token(exp=1)).status_code == 401
        link = re.search(r'resource_metadata="(.+?)"', refusal.headers["www-authenticate"])[1]
        assert link.startswith(gateway.root)
        metadata = httpx2.get(link).json()
        assert (metadata["resource"], metadata["authorization_servers"]) == (gateway.url, [issuer.url])

        call("call_tool", token=token)
        call("call_tool", token=BEN)
        call("call_tool", headers={"X-Proxied": "cy"})
        call("call_tool", "own_who", token=token)

    assert [(request.headers["x-user"], request.headers["authorization"]) for request in api.requests] == [
        (f"{issuer.url} ana", None),
        ("token ben", None),
        ("proxy cy", None),
        ("ana", "Bearer upstream-ana-1"),
    ]
    assert not any(secret in line for line in gateway.log.seen for secret in (token, BEN))
