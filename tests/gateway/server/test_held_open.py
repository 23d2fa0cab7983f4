"""Sessions and listening streams are bounded for each caller, and end with their token."""

import httpx2
import pytest

from support.documents import write
from support.gateways import streaming
from support.http import post, request

ANA, BEN = "a" * 40, "b" * 40
SETTINGS = f"""
    [http]
    stateful = true
    sessions_per_caller = 1
    [policy]
    default = "allow"
    [auth]
    tokens.ana.token = "{ANA}"
    tokens.ben.token = "{BEN}"
"""


def open_session(url, token):
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}
    return httpx2.post(url, json=message, headers=headers)


@pytest.mark.slow
def test_each_caller_has_a_share_and_a_revoked_token_ends_its_stream(config):
    write(config, config.read_text() + SETTINGS)
    with streaming("--config", config) as server:
        listen = request("subscriptions/listen", {"notifications": {"toolsListChanged": True}}, token=BEN)
        with httpx2.stream("POST", server.url, **listen | {"timeout": 10}) as stream:
            lines = stream.iter_lines()
            assert any("acknowledged" in line for line in lines)
            assert httpx2.post(server.url, **listen).status_code == 429
            assert post(server.url, "tools/list", token=BEN).status_code == 200
            assert [open_session(server.url, ANA).status_code for _ in range(2)] == [200, 429]

            write(config, config.read_text().replace(BEN, "c" * 40))

            assert not any("result" in line for line in lines)
        assert open_session(server.url, "c" * 40).status_code == 200
