"""Drives an `ApiClient` with endpoints written out in the test, so that no document is needed."""

from functools import partial

import pytest
from msgspec.structs import replace

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.calls import Blob, Call
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.sources.http.endpoint import Endpoint, Parameter
from rushlight.gateway.sources.masking import run_masked
from rushlight.gateway.sources.openapi.fetching import OpenApiClient
from rushlight.gateway.sources.openapi.settings import OpenApiSettings
from rushlight.policies.caller import Caller
from support.api import Api

FILES = {
    "scan": Blob(b"\x89PNG\r\n\x00\xff", "image/png", "Ö scan.png"),
    "note": Blob(b"hello", "text/plain"),
}


def parameter(name, location="query", style=None, explode=None, **more):
    style = style or ("form" if location in ("query", "cookie") else "simple")
    return Parameter(name, name, location, style, style == "form" if explode is None else explode, **more)


def endpoint(path="/birds", *parameters, method="GET", **more):
    return replace(Endpoint(method, path, None, method in ("GET", "HEAD"), parameters), **more)


async def _read_file(name):
    return FILES[name]


def call_with(arguments, **more):
    return Call(arguments, Caller("test", "ada"), float("inf"), _read_file, **more)


class Driver:
    def __init__(self, client):
        self.client = client

    async def call(self, target=None, /, **arguments):
        return await run_masked(partial(self.client.call, target or endpoint()), call_with(arguments))

    async def text(self, target=None, /, **arguments):
        (block,) = (await self.call(target, **arguments)).content
        return block["text"]

    async def error(self, target=None, /, **arguments):
        with pytest.raises(ToolError) as caught:
            await self.call(target, **arguments)
        return caught.value


class Bench:
    """A recording API, and any number of clients that are aimed at it."""

    def __init__(self):
        self.api = Api()
        self._clients = []

    def connect(self, limits=None, **settings):
        defaults = {} if "asgi" in settings else {"openapi": "birds.json", "base_url": self.api.url}
        client = OpenApiClient("birds", OpenApiSettings(**defaults | settings), limits or Limits())
        self._clients.append(client)
        return Driver(client)

    async def sent(self, target, /, **arguments):
        await self.connect().call(target, **arguments)
        return self.api.last

    async def refused(self, target, /, **arguments):
        error = await self.connect().error(target, **arguments)
        assert error.code == "invalid_arguments" and not self.api.requests
        return error.message

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exception):
        for client in self._clients:
            await client.close()
        self.api.close()
