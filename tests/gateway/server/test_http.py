import json
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client

from support.documents import write
from support.gateways import body, command, eventually, streaming
from support.http import post, request

pytestmark = pytest.mark.slow


def test_host_and_origin_are_checked_first(config):
    settings = (
        '[http]\npublic_url = "https://tools.example/mcp"\nallowed_origins = ["https://portal.example"]'
    )
    with streaming("--config", write(config, f"{config.read_text()}\n{settings}")) as server:

        def status(**headers):
            return post(server.url, "tools/list", headers=headers).status_code

        assert status() == status(Host="tools.example") == status(Origin="https://portal.example") == 200
        assert status(Host="rebound.example") == 421
        assert status(Origin="https://other.example") == status(Origin="http://localhost:1") == 403
        assert httpx2.get(f"{server.root}/readyz", headers={"Host": "pod.example"}).status_code == 200


def test_an_address_that_cannot_be_used_is_named(config, api):
    public = command("stream", "--config", config, "--host", "0.0.0.0")
    taken = command("stream", "--config", config, "--port", urlsplit(api.url).port)

    assert public.returncode == taken.returncode == 1
    assert "[auth]" in public.stderr
    assert "in use" in taken.stderr


def test_a_disconnect_cancels_the_operation_and_traffic_is_logged(config, tmp_path):
    arguments = {"name": "own_wait", "arguments": {"mark": str(tmp_path / "cancelled")}}
    with streaming("--config", config, "--wire-log", tmp_path / "wire") as server:
        sent = request("tools/call", {"name": "call_tool", "arguments": arguments}, meta={"progressToken": 1})
        with httpx2.stream("POST", server.url, **sent) as response:
            assert any("waiting" in line for line in response.iter_lines())

        eventually((tmp_path / "cancelled").exists)

    methods = [json.loads(line)["message"]["method"] for line in (tmp_path / "wire").read_text().splitlines()]
    assert methods == ["tools/call", "notifications/progress"]
    assert server.returncode == 0


async def test_bytes_go_in_and_out_by_signed_urls(config):
    with streaming("--config", config) as server:
        async with Client(server.url) as client:

            async def call(name, **arguments):
                return await client.call_tool("call_tool", {"name": name, "arguments": arguments})

            upload = body(
                await client.call_tool("call_tool", {"name": "upload", "arguments": {"name": "a.bin"}})
            )
            assert (await call("own_mirror", file=upload["handle"])).is_error
            assert httpx2.put(upload["url"], content=b"\0\1\2").status_code == 201
            assert httpx2.put(upload["url"], content=b"other").status_code == 404
            assert (await call("own_mirror", file=str(config))).is_error
            (link,) = (await call("own_mirror", file=upload["handle"])).content

        download = httpx2.get(link.uri)
        assert download.content == b"\2\1\0"
        assert download.headers["content-disposition"] == "attachment; filename*=UTF-8''a.bin"
        assert httpx2.get(link.uri[:-3]).status_code == httpx2.get(upload["url"]).status_code == 404
