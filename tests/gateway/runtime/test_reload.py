"""Changes apply while serving, and a bad edit costs only its own part."""

import asyncio
import signal
import threading

import pytest
from mcp import Client

from support.api import Reply
from support.documents import library, write
from support.gateways import WAIT_SECONDS, body, raw_stdio, streaming


def source(name, api, more=""):
    return f'[sources.{name}]\nopenapi = "{name}.json"\nbase_url = "{api.url}"\n{more}\n'


@pytest.fixture
def config(tmp_path, api):
    for name in ("east", "west"):
        write(tmp_path / f"{name}.json", library(4))
    return write(tmp_path / "rushlight.toml", source("east", api) + source("west", api))


async def counts(gateway):
    return (await gateway.client().search()).json.get("sources")


async def until(condition):
    async with asyncio.timeout(WAIT_SECONDS):
        while not await condition():
            await asyncio.sleep(0.05)


async def test_a_bad_document_keeps_its_last_good_version_and_the_rest_applies(started, config, caplog):
    gateway = await started(config=config)
    write(config.with_name("east.json"), "{ half")
    write(config.with_name("west.json"), library(6))

    await gateway.reload()

    assert await counts(gateway) == {"west": 6, "east": 4}
    assert "east" in caplog.text and "last good version" in caplog.text


async def test_a_bad_table_keeps_its_last_good_version_and_the_rest_applies(started, config, api, caplog):
    gateway = await started(config=config)
    write(config, "read_only = true\n[limits]\nmax_hits = 0\n" + source("east", api, 'owner = "${UNSET}"'))

    await gateway.reload()

    assert await counts(gateway) == {"east": 2} and gateway.settings.limits.max_hits == 20
    assert "limits.max_hits" in caplog.text and "UNSET" in caplog.text


async def test_a_file_that_does_not_parse_changes_nothing(started, config):
    gateway = await started(config=config)
    for _ in range(2):
        write(config, "[sources")

        await gateway.reload()

        assert await counts(gateway) == {"east": 4, "west": 4}


@pytest.mark.slow
async def test_new_files_are_noticed_in_folders_and_includes(started, tmp_path, api):
    write(tmp_path / "specs/north.json", library(2))
    text = f'include = "more/*.toml"\n[sources.all]\nopenapi = "specs"\nbase_url = "{api.url}"'
    gateway = await started(config=write(tmp_path / "rushlight.toml", text), watch=True)

    write(tmp_path / "specs/deep.json", library(1))
    write(tmp_path / "more/south.json", library(3))
    write(tmp_path / "more/south.toml", source("south", api))

    async def all_there():
        return await counts(gateway) == {"north": 2, "deep": 1, "south": 3}

    await until(all_there)
    (tmp_path / "more/south.toml").unlink()

    async def gone():
        return await counts(gateway) == {"north": 2, "deep": 1}

    await until(gone)


async def test_a_call_in_flight_outlives_its_source(started, config, api):
    gateway = await started(config=config)
    release = threading.Event()
    api.respond = lambda request: release.wait(WAIT_SECONDS) and Reply()
    call = asyncio.create_task(gateway.client().call("east_read0", {"id": "1"}))

    async def arrived():
        return api.requests

    await until(arrived)
    write(config, source("west", api))
    await gateway.reload()
    release.set()

    assert (await call).json == {"ok": True}
    assert (await gateway.client().details("east_read0")).code == "unknown_tool"


async def test_a_url_is_fetched_again_at_its_interval(started, api):
    api.answer(library(2))
    gateway = await started(
        {"web": {"openapi": f"{api.url}/d", "base_url": api.url, "refresh_seconds": 0.05}}
    )
    api.answer(library(5))

    async def grown():
        return await counts(gateway) == {"web": 5}

    await until(grown)


@pytest.mark.slow
def test_a_direct_client_is_told_of_a_changed_file(config):
    with raw_stdio("--config", config, "--mode", "direct") as session:
        session.ask("ping")
        write(config.with_name("east.json"), library(9))

        assert session.receive()["method"] == "notifications/tools/list_changed"
        assert "east_read8" in [tool["name"] for tool in session.ask("tools/list")["result"]["tools"]]


@pytest.mark.slow
async def test_sighup_fetches_again_and_listeners_over_http_are_told(api):
    api.answer(library(2))
    with streaming(f"{api.url}/web.json", "--base-url", api.url, "--mode", "direct") as server:
        async with Client(server.url) as client, client.listen(tools_list_changed=True) as events:
            api.answer(library(3))
            server.send_signal(signal.SIGHUP)
            await asyncio.wait_for(anext(aiter(events)), WAIT_SECONDS)

            assert "paths" in body(await client.call_tool("web_read2", {"id": "1"}))
