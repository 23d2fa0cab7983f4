import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client

from support.calling import call, value
from support.gateways import ERAS, eventually, streaming
from support.servers import listening

pytestmark = [pytest.mark.external, pytest.mark.slow]


@pytest.mark.parametrize("era", ERAS)
async def test_a_call_in_flight_is_answered(configured, tmp_path, era):
    held = tmp_path / "held"
    with streaming(*configured()) as server:
        async with Client(server.url, mode=era) as client:
            await client.list_tools()
            arguments = {"name": "s_hold", "arguments": {"path": str(held)}}
            calling = asyncio.create_task(client.call_tool("call_tool", arguments))
            await asyncio.to_thread(eventually, held.exists)
            server.terminate()
            eventually(lambda: not listening(httpx2.URL(server.url).port))
            await asyncio.sleep(1.2)  # Past the time that an idle connection is given.
            held.unlink()

            assert (await calling).content[0].text == "released"
        assert server.wait(20) == 0


def test_readiness_fails_first_and_a_second_ctrl_c_ends_the_pause(configured):
    with streaming(*configured("lame_duck_seconds = 600, shutdown_seconds = 0.001")) as server:
        assert httpx2.get(f"{server.root}/readyz").status_code == 200
        server.terminate()
        eventually(lambda: httpx2.get(f"{server.root}/readyz").status_code == 503)

        assert value(call(server.url, "s_who"))[0] == server.pid
        assert httpx2.get(f"{server.root}/healthz").headers["connection"] == "close"
        server.send_signal(signal.SIGINT)
        assert server.wait(20) == 0


def test_the_wait_is_bounded(configured, tmp_path):
    with ThreadPoolExecutor() as pool, streaming(*configured("shutdown_seconds = 0.2")) as server:
        calling = pool.submit(call, server.url, "s_hold", {"path": str(tmp_path / "held")})
        eventually((tmp_path / "held").exists)
        server.terminate()

        assert server.wait(20) == 0
        assert "shut down first" in value(calling.result())["error"]["message"]


def test_a_second_ctrl_c_ends_the_wait(configured, tmp_path):
    with ThreadPoolExecutor() as pool, streaming(*configured("shutdown_seconds = 600")) as server:
        pool.submit(call, server.url, "s_hold", {"path": str(tmp_path / "held")})
        eventually((tmp_path / "held").exists)
        server.send_signal(signal.SIGINT)
        eventually(lambda: not listening(httpx2.URL(server.url).port))
        server.send_signal(signal.SIGINT)

        assert server.wait(20) == 0
