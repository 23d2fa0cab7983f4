"""The example service, under a real uvicorn."""

import asyncio
import json
import os
import socket
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from rushlight.gateway import ConfigError, Gateway, McpApp
from support.documents import write
from support.gateways import ERAS, WAIT_SECONDS, spawned
from support.programs import ROOT

KEY = {"x-key": "open-sesame"}
SERVICE = """
import asyncio, sys
from fastapi import HTTPException
from mounted import app, registry
from starlette.middleware import Middleware

@registry.operation
async def wait(seconds: float) -> str:
    print("began", file=sys.stderr, flush=True)
    try:
        await asyncio.sleep(seconds)
    except asyncio.CancelledError:
        print("cancelled", file=sys.stderr, flush=True)
        raise
    return "waited"

def limit(inner):
    async def middleware(scope, receive, send):
        async def limited():
            message = await receive()
            if len(message.get("body", b"")) > 5000:
                raise HTTPException(413)
            return message
        await inner(scope, limited, send)
    return middleware

app.user_middleware.append(Middleware(limit))
"""


@contextmanager
def service(tmp_path, *options):
    write(tmp_path / "service.py", SERVICE)
    paths = os.pathsep.join([str(tmp_path), str(ROOT / "examples")])
    arguments = [sys.executable, "-m", "uvicorn", "service:app", "--port", 0, "--no-access-log", *options]
    with spawned(arguments, env=os.environ | {"DESK_KEY": KEY["x-key"], "PYTHONPATH": paths}) as process:
        process.url = process.log.until(r"running on (http://\S+)")[1] + "/assistant/mcp"
        yield process


@asynccontextmanager
async def client(url, **options):
    async with (
        httpx2.AsyncClient(headers=KEY, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), **options) as session,
    ):
        yield session


def wait(seconds):
    return {"name": "desk_wait", "arguments": {"seconds": seconds}}


@pytest.mark.slow
async def test_the_services_identity_is_the_caller_and_none_is_refused(tmp_path):
    with service(tmp_path) as server:
        for era in ERAS:
            async with client(server.url, mode=era) as session:
                assert (
                    "operator"
                    in (await session.call_tool("call_tool", {"name": "desk_who_am_i"})).content[0].text
                )

        assert httpx2.post(server.url, json={}).status_code == 401
        assert (
            httpx2.post(server.url, json={}, headers=KEY | {"origin": "https://far.example"}).status_code
            == 403
        )
        assert httpx2.post(server.url, json=["x" * 9_000], headers=KEY).status_code == 413


@pytest.mark.slow
@pytest.mark.parametrize("version", ["", "Mcp-Protocol-Version: 2025-11-25\r\n"])
def test_a_disconnect_cancels_the_operation(tmp_path, version):

    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "call_tool", "arguments": wait(600)},
    }
    head = (
        "POST /assistant/mcp HTTP/1.1\r\nHost: desk\r\nx-key: open-sesame\r\nContent-Type: application/json"
    )
    head += (
        f"\r\nAccept: application/json, text/event-stream\r\nContent-Length: {len(json.dumps(call))}\r\n\r\n"
    )
    with service(tmp_path) as server:
        with socket.create_connection(("127.0.0.1", httpx2.URL(server.url).port)) as connection:
            connection.sendall((head.replace("Host:", version + "Host:") + json.dumps(call)).encode())
            server.log.until("began")

        assert server.log.until("cancelled")


@pytest.mark.slow
@pytest.mark.parametrize("era", ERAS)
async def test_shutdown_ends_listeners_and_finishes_calls(tmp_path, era):
    with service(tmp_path) as server:
        async with client(server.url) as listener, listener.listen(tools_list_changed=True):
            async with client(server.url, mode=era) as session:
                await session.list_tools()  # Or the client would ask after its call, when the port is closed.
                call = asyncio.create_task(session.call_tool("call_tool", wait(1.5)))
                await asyncio.to_thread(server.log.until, "began")
                server.terminate()

                assert "waited" in (await call).content[0].text
            await asyncio.to_thread(server.wait, WAIT_SECONDS)


@pytest.mark.slow
def test_a_forgotten_lifespan_is_named(tmp_path):
    with service(tmp_path, "--lifespan", "off") as server:
        response = httpx2.post(server.url, json={}, headers=KEY)

        assert response.status_code == 503 and "lifespan" in response.text


def test_a_mount_needs_some_identity():
    with pytest.raises(ConfigError, match="identify"):
        McpApp(Gateway())


@pytest.mark.slow
@pytest.mark.parametrize("era", ERAS)
async def test_a_write_that_outlasts_shutdown_is_said_to_have_an_unknown_outcome(tmp_path, era):
    with service(tmp_path) as server:
        async with client(server.url, mode=era) as session:
            call = asyncio.create_task(session.call_tool("call_tool", wait(600)))
            await asyncio.to_thread(server.log.until, "began")
            server.terminate()

            error = json.loads((await call).content[0].text)["error"]
        assert "outcome is unknown" in error["message"] and not error["retryable"]
        await asyncio.to_thread(server.wait, WAIT_SECONDS)
