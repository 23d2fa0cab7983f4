"""Whatever goes wrong in a reload, nothing is opened up, and the next one works."""

import asyncio
import os
import signal
import subprocess
import sys
import threading

import pytest

from rushlight.catalogue.catalogue import Catalogue
from rushlight.gateway.runtime.embeddings.indexer import Indexer
from support.api import Reply
from support.documents import library, write
from support.gateways import eventually

AUTH = f'[auth]\ntokens.ben.token = "{"b" * 40}"\n'
POLICY = '[[policy.rules]]\neffect = "deny"\noperations = "lib_read0"\n'


@pytest.fixture
def config(tmp_path):
    return write(tmp_path / "rushlight.toml", AUTH + POLICY)


async def sees(gateway, name="lib_read2"):
    return "unknown_tool" not in (await gateway.client().details(name)).json.get("error", {}).values()


async def test_removing_the_policy_grants_nothing_even_for_a_moment(started, config, lib):
    gateway = await started({"lib": lib}, config=config)
    write(config, AUTH)

    gateway.runtime.begin_reload()

    assert not await sees(gateway)


async def test_an_emptied_file_changes_nothing(started, config, lib, caplog):
    gateway = await started({"lib": lib}, config=config)
    for _ in range(2):
        write(config, "")

        await gateway.reload()

        assert not await sees(gateway) and gateway.settings.auth and "is empty" in caplog.text


@pytest.mark.slow
async def test_watching_outlives_a_reload_that_raises(started, config, lib, monkeypatch, caplog):
    gateway = await started({"lib": lib}, config=config, watch=True)
    async with asyncio.timeout(15):
        with monkeypatch.context() as patch:
            patch.setattr(gateway.runtime.loader, "_sources", lambda _: 1 / 0)
            write(config, AUTH + POLICY + "\n")
            while "A reload failed" not in caplog.text:
                await asyncio.sleep(0.05)
        write(config, AUTH + '[policy]\ndefault = "allow"')
        while not await sees(gateway):
            await asyncio.sleep(0.05)


async def test_old_restrictions_stay_until_a_catalogue_is_published(
    started, config, lib, monkeypatch, caplog
):
    gateway = await started({"lib": lib}, config=config)
    monkeypatch.setattr(Catalogue, "indexed", lambda _: 1 / 0)
    write(config, AUTH + '[policy]\ndefault = "allow"')

    await gateway.reload()

    assert await sees(gateway) and not await sees(gateway, "lib_read0")
    assert "cannot be served" in caplog.text


async def test_a_model_that_fails_in_any_way_leaves_keywords(started, lib, tmp_path, monkeypatch):
    monkeypatch.setattr(Indexer, "_assembled", lambda *_: 1 / 0)

    gateway = await started({"lib": lib}, search={"model": str(tmp_path)})

    assert await sees(gateway)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGHUP")
def test_sighup_during_start_up_waits_its_turn(api):
    script = f"""if True:
        from rushlight.gateway import Gateway, serve
        serve(Gateway({{"web": {{"openapi": "{api.url}/d", "base_url": "{api.url}"}}}}))
    """
    api.respond = lambda request: (len(api.requests) < 2 and os.kill(process.pid, signal.SIGHUP)) or Reply()
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as process:
        eventually(lambda: process.poll() is not None or len(api.requests) > 1)

        assert process.poll() is None


async def test_a_broken_last_rule_does_not_leave_the_hook_in_sole_charge(started, config, lib):
    write(config.with_name("lenient_hook.py"), "def allow(*_): return True")
    policy = '[policy]\nhook = "lenient_hook:allow"\n[[policy.rules]]\neffect = "allow"\n'
    gateway = await started({"lib": lib}, config=write(config, policy + 'operations = "lib_read0"'))
    write(config, policy + 'operatoins = "lib_read0"')

    await gateway.reload()

    assert not await sees(gateway)


async def test_a_broken_policy_opens_nothing_that_having_none_had_closed(started, config, lib):
    gateway = await started({"lib": lib}, config=config)
    for policy in ("", '[policy]\ndefault = "allow"\n[[policy.rules]]\neffect = "dney"'):
        write(config, AUTH + policy)

        await gateway.reload()

        assert not await sees(gateway)


async def test_a_mended_rule_guards_the_old_name_while_a_slow_source_loads(started, config, api):
    api.answer(library(4))
    write(config, '[policy]\ndefault = "allow"\n' + POLICY)
    web = {"openapi": f"{api.url}/d", "base_url": api.url}
    gateway = await started({"lib": web}, config=config, limits={"startup_seconds": 0.01})
    await gateway.reload()
    release = threading.Event()
    api.respond = lambda request: release.wait(15) and Reply()
    write(config, config.read_text().replace("lib_read0", "lib_renamed*"))

    gateway.runtime.begin_reload()
    await asyncio.sleep(0.3)
    seen = await sees(gateway, "lib_read0")
    release.set()

    assert not seen and await sees(gateway)
