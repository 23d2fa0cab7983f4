"""Whole lists from FastAPI, a Python function, an MCP server and a gRPC service."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import grpc
import pytest
from fastapi import FastAPI, Query
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from rushlight.gateway import Registry
from support.documents import write
from support.paging import call_all, followed

NAMES = [f"n{n}" for n in range(23)]

SERVER = """
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("names")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def names(cursor: str | None = None) -> dict[str, object]:
    at = int(cursor or 0)
    page = {"names": [f"n{n}" for n in range(23)][at : at + 10]}
    return page | ({"nextCursor": str(at + 10)} if at < 13 else {})

server.run()
"""

PROTO = """
syntax = "proto3";
message Ask { int32 page_size = 1; string page_token = 2; }
message Some { repeated string names = 1; string next_page_token = 2; int64 total_size = 3; }
service Names { rpc List(Ask) returns (Some) { option idempotency_level = NO_SIDE_EFFECTS; } }
"""


async def assert_whole(client, name, select):
    assert (await call_all(client, name)).json == NAMES
    pages = await followed(client, name, select=select)
    assert [item for reply in pages for item in reply.json] == NAMES
    return pages


async def test_fastapi(started):
    app, limits = FastAPI(), []

    @app.get("/names", operation_id="names")
    def names(skip: int = 0, limit: Annotated[int, Query(le=15)] = 10) -> list[str]:
        limits.append(limit)
        return NAMES[skip : skip + limit]

    pages = await assert_whole((await started({"app": {"asgi": app}})).client(), "app_names", "@")

    assert (limits[0], len(pages)) == (15, 3)


async def test_a_python_function(started):
    registry = Registry()

    @registry.operation(read_only=True)
    def names(cursor: str | None = None) -> dict:
        at = int(cursor or 0)
        return {"names": NAMES[at : at + 10], "next_cursor": str(at + 10) if at < 13 else None}

    await assert_whole((await started({"app": registry})).client(), "app_names", "names")


@pytest.mark.slow
async def test_an_mcp_tool(started, tmp_path):
    table = {"mcp": [sys.executable, str(write(tmp_path / "server.py", SERVER))]}
    gateway = await started({"up": table}, limits={"startup_seconds": 30})

    await assert_whole(gateway.client(), "up_names", "names")


@pytest.mark.slow
async def test_a_grpc_method(started, tmp_path):
    write(tmp_path / "names.proto", PROTO)
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--descriptor_set_out=set", "names.proto"]
    subprocess.run(protoc, cwd=tmp_path, check=True)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file[0])
    ask, some = (message_factory.GetMessageClass(pool.FindMessageTypeByName(n)) for n in ("Ask", "Some"))

    def answer(request, context):
        at = int(request.page_token or 0)
        return some(names=NAMES[at : at + 10], next_page_token=str(at + 10) * (at < 13), total_size=23)

    handler = grpc.unary_unary_rpc_method_handler(answer, ask.FromString, some.SerializeToString)
    with ThreadPoolExecutor(1) as threads:
        server = grpc.server(threads, [grpc.method_handlers_generic_handler("Names", {"List": handler})])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            table = {"grpc": f"127.0.0.1:{port}", "tls": False, "descriptors": tmp_path / "set"}
            pages = await assert_whole((await started({"s": table})).client(), "s_Names_List", "names")
        finally:
            server.stop(0).wait()

    assert pages[0].note["total"] == 23
