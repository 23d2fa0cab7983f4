import asyncio
import json
import os
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import pytest

from rushlight.gateway import Gateway
from rushlight.gateway.errors import ConfigError
from rushlight.policies.caller import Caller
from support.gateways import alive, command, eventually, raw_stdio

UNRULY = str(Path(__file__).with_name("unruly.py"))
YES = {"action": "accept", "content": {}}


@pytest.fixture
def unruly(tmp_path):
    def table(quirk="none", **more):
        return {"mcp": [sys.executable, "-IS", UNRULY, quirk], "cwd": str(tmp_path), **more}

    return table


async def soon(condition):
    await asyncio.to_thread(eventually, condition, 10)


def starts(folder):
    return (folder / "starts").read_text().split()


def loader(folder, table, more=""):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in table.items())
    (folder / "rushlight.toml").write_text("".join(["[sources.up]\n", *lines, more]))
    return folder / "rushlight.toml"


async def test_a_cached_list_is_served_and_the_first_call_starts_the_server(started, unruly, tmp_path):
    async with Gateway({"up": unruly()}):
        pass
    client = (await started({"up": unruly()})).client()

    assert (await client.search()).json["sources"] == {"up": 7}
    assert len(starts(tmp_path)) == 1
    replies = await asyncio.gather(*(client.call("up_pid") for _ in range(5)))
    assert {str(reply.json) for reply in replies} == set(starts(tmp_path)[1:])
    assert len(starts(tmp_path)) == 2


async def test_a_list_that_is_a_day_old_is_renewed_without_a_call(started, unruly, tmp_path, monkeypatch):
    yesterday = time.time() - 86_401
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: yesterday)
        async with Gateway({"up": unruly()}):
            (tmp_path / "upgraded").touch()
    client = (await started({"up": unruly()})).client()

    async with asyncio.timeout(10):
        while (await client.details("up_newcomer")).failed:
            await asyncio.sleep(0.02)
    assert (await client.search()).json["sources"] == {"up": 8}


@pytest.mark.slow
async def test_each_fault_costs_only_its_own_source(started, unruly):
    tables = {quirk: unruly(quirk) for quirk in ("dead", "babble", "loop", "strict")}
    tables |= {"mute": unruly("mute", start_seconds=0.2), "absent": {"mcp": ["no-such-program"]}}
    gateway = await started(tables)

    assert (await gateway.client().search()).json["sources"] == {"loop": 7, "strict": 7}
    states = gateway.runtime.sources.states
    assert "exited with code 1" in states["dead"].error
    assert "not MCP" in states["babble"].error
    assert "within 0.2 s" in states["mute"].error
    assert "cannot run no-such-program" in states["absent"].error
    assert "loop" in states["loop"].serving[1].warning


@pytest.mark.slow
async def test_check_looks_past_the_cache_and_shows_stderr(unruly, tmp_path):
    async with Gateway(config=(file := loader(tmp_path, unruly(), 'env.API_KEY = "very-private"'))):
        (tmp_path / "broken").touch()
    done = command("check", "--config", file)

    assert done.returncode and "no database at [secret]" in " ".join((done.stdout + done.stderr).split())


async def test_a_variable_in_the_command_is_kept_out_of_errors(started, tmp_path, monkeypatch):
    monkeypatch.setenv("WORD", "open-sesame")
    file = loader(tmp_path, {"mcp": ["sh", "-c", "echo bad ${WORD} >&2"]})
    assert (await started(config=file)).runtime.sources.states["up"].error.endswith("bad [secret]")


async def test_a_server_that_will_not_restart_is_left_alone_for_a_while(started, unruly, tmp_path):
    client = (await started({"up": unruly()})).client()
    (tmp_path / "broken").touch()
    await client.call("up_crash")

    errors = [(await client.call("up_pid")).json["error"] for _ in range(20)]
    assert all(error["retryable"] and "not sent" in error["message"] for error in errors)
    assert len(starts(tmp_path)) < 10


async def test_the_environment_is_minimal_and_credentials_do_not_come_back(started, unruly, monkeypatch):
    monkeypatch.setenv("UNRELATED", "x")
    gateway = await started({"up": unruly(env={"API_KEY": "very-private", "REGION": "north-west"})})

    seen = (await gateway.client().call("up_environment")).json
    assert (seen["API_KEY"], seen["REGION"]) == ("[secret]", "north-west")
    assert "PATH" in seen and "UNRELATED" not in seen


async def test_faulty_blocks_arrive_as_text(started, unruly):
    reply = await (await started({"up": unruly()})).client().call("up_garble")
    assert reply.texts == ["cut ?", '{"type":"hologram"}']


async def test_a_question_that_may_belong_to_another_call_is_declined(started, unruly, tmp_path, monkeypatch):
    client = (await started({"up": unruly()})).client()
    assert (await client.call("up_ask", ask=lambda _: YES)).json == YES
    assert (await client.call("up_ask")).json == {"action": "decline"}

    other = asyncio.create_task(client.call("up_hang"))
    await soon((tmp_path / "hanging").exists)
    assert (await client.call("up_ask", ask=lambda _: YES)).json == {"action": "decline"}
    other.cancel()
    await asyncio.wait([other])
    monotonic = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 3_600)  # Time proves nothing.
    assert (await client.call("up_ask", ask=lambda _: YES)).json == {"action": "decline"}
    await client.call("up_crash")
    assert (await client.call("up_ask", ask=lambda _: YES)).json == YES


@pytest.mark.slow
async def test_per_caller_servers_are_separate_bounded_and_closed_when_idle(started, unruly):
    gateway = await started({"up": unruly(per_caller=True, max_callers=2, idle_seconds=1)})
    ana, ben, cy = (gateway.client(Caller("test", name)) for name in ("ana", "ben", "cy"))

    first, again, other = await asyncio.gather(*(c.call("up_pid") for c in (ana, ana, ben)))
    assert first.json == again.json != other.json
    calls = [asyncio.create_task(client.call("up_hang")) for client in (ana, ben)]
    await asyncio.gather(ana.call("up_pid"), ben.call("up_pid"))
    assert (await cy.call("up_pid")).code == "busy"
    for call in calls:
        call.cancel()
    await asyncio.wait(calls)
    await soon(lambda: not alive(first.json) and not alive(other.json))
    assert not (await cy.call("up_pid")).failed


@pytest.mark.slow
async def test_two_hundred_crashes_replay_nothing_and_leave_nothing(unruly, tmp_path):
    def held():
        listed = subprocess.run(["ps", "-A", "-o", "ppid="], capture_output=True, text=True).stdout
        return len(os.listdir("/dev/fd")), listed.split().count(str(os.getpid()))

    before = held()
    async with Gateway({"up": unruly()}) as gateway:
        for _ in range(200):
            error = (await gateway.client().call("up_crash")).json["error"]
            assert "outcome is unknown" in error["message"] and not error["retryable"]

    assert len(starts(tmp_path)) in (200, 201)  # Listing the tools again may have started one more.
    assert all(now <= then for now, then in zip(held(), before, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_no_descendant_outlives_the_gateway(unruly, tmp_path, ending):
    with raw_stdio("--config", loader(tmp_path, unruly())) as gateway:
        reply = gateway.ask("tools/call", name="call_tool", arguments={"name": "up_spawn"})
        grandchild = int(reply["result"]["content"][0]["text"])
        assert alive(grandchild)
        getattr(gateway.process, ending)()
        eventually(lambda: not alive(grandchild), 10)


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"mcp": "npx -y server"}, "list of strings"),
        ({"mcp": []}, "list of strings"),
        ({"mcp": "ftp://127.0.0.1/mcp"}, "http"),
        ({"mcp": ["server"], "headers": {"A": "b"}}, "headers applies only"),
        ({"mcp": "http://127.0.0.1/mcp", "env": {"A": "b"}}, "env applies only"),
    ],
)
def test_a_wrong_table_names_its_fault(table, complaint):
    with pytest.raises(ConfigError, match=complaint):
        Gateway({"up": table})


async def test_a_jwt_and_a_password_in_a_url_do_not_come_back(started, unruly):
    env = {"JWT": "eyJ-not-for-the-model", "STORE_URL": "db://ana:open-sesame@localhost/shop"}

    seen = (await (await started({"up": unruly() | {"env": env}})).client().call("up_environment")).json

    assert (seen["JWT"], seen["STORE_URL"]) == ("[secret]", "db://ana:[secret]@localhost/shop")


@pytest.mark.slow
async def test_callers_are_apart_by_default_and_the_longest_idle_makes_room(started, unruly, tmp_path):
    gateway = await started({"up": unruly(max_callers=2)}, limits={"startup_seconds": 30})
    (listing,) = map(int, starts(tmp_path))

    async def pid(name):
        return (await gateway.client(Caller("test", name)).call("up_pid")).json

    ana, ben, ana_again, cy = [await pid(name) for name in ("ana", "ben", "ana", "cy")]

    assert len({listing, ana, ben, cy}) == 4 and ana == ana_again == await pid("ana")
    await soon(lambda: not alive(ben))


async def test_callers_share_a_server_that_is_said_to_allow_it(started, unruly):
    gateway = await started({"up": unruly(per_caller=False)})
    ana, ben = [await gateway.client(Caller("test", name)).call("up_pid") for name in ("ana", "ben")]
    assert ana.json == ben.json


@pytest.mark.slow
async def test_the_local_user_keeps_their_state_and_stops_listing_for_others(started, unruly, tmp_path):
    gateway = await started({"up": unruly()})
    local = (await gateway.client().call("up_pid")).json
    assert starts(tmp_path) == [str(local)]

    other = (await gateway.client(Caller("local", "someone else")).call("up_pid")).json

    assert (await gateway.client().call("up_pid")).json == local != other
    await soon(lambda: len(starts(tmp_path)) == 3)


@pytest.mark.parametrize("padding", [0, 600_000])
async def test_numbers_keep_their_digits_and_a_last_answer_is_read(started, unruly, padding):
    client = (await started({"up": unruly("echo")}, limits={"reply_bytes": 2_000_000})).client()
    reply = await client.call("up_pid", {"n": Decimal("1.000000000000000001"), "more": "x" * padding})
    assert '"n":1.000000000000000001' in reply.texts[0]


@pytest.mark.slow
async def test_a_change_that_is_announced_to_one_caller_reaches_all(started, unruly):
    gateway = await started({"up": unruly("grow")}, limits={"startup_seconds": 30})
    ana, ben = (gateway.client(Caller("test", name)) for name in ("ana", "ben"))
    assert (await ben.details("up_newcomer")).failed

    await ana.call("up_pid")

    async with asyncio.timeout(10):
        while (await ben.details("up_newcomer")).failed:
            await asyncio.sleep(0.02)
