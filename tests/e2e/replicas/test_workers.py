import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from support.calling import call, text, value
from support.gateways import command, eventually, streaming
from support.servers import listening


def logged(server, pattern):
    return re.findall(pattern, "".join(server.log.seen))


@pytest.fixture
def server(configured):
    with streaming(*configured(), "--workers", 2) as server:
        eventually(lambda: len(logged(server, "Serving")) == 2)
        server.port = httpx2.URL(server.url).port
        yield server


def workers(server):
    """Process ids by worker number, as their answers give them."""
    seen = {}

    def both_answered():
        with ThreadPoolExecutor(4) as pool:
            seen.update((n, pid) for pid, n in pool.map(lambda _: value(call(server.url, "s_who")), range(4)))
        return len(seen) == 2

    eventually(both_answered)
    return seen


@pytest.mark.external
@pytest.mark.slow
def test_workers_share_the_port_and_reload_and_the_dead_are_replaced(server, tmp_path):
    before = workers(server)
    assert before.keys() == {"0", "1"}

    os.kill(before["0"], signal.SIGKILL)
    eventually(lambda: len(logged(server, "Serving")) == 3)
    after = workers(server)
    assert after["1"] == before["1"] and after["0"] != before["0"]

    # Each reading of a broken file is reported, once by each worker.
    (tmp_path / "rushlight.toml").write_text("[")
    eventually(lambda: len(logged(server, "last good version")) == 2)
    server.send_signal(signal.SIGHUP)
    eventually(lambda: len(logged(server, "last good version")) == 4)
    assert workers(server) == after


@pytest.mark.external
@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=lambda n: n.name)
def test_workers_drain_and_end_with_their_parent(server, tmp_path, number):
    held = tmp_path / "held"
    with ThreadPoolExecutor() as pool:
        calling = pool.submit(call, server.url, "s_hold", {"path": str(held)})
        eventually(held.exists)
        server.send_signal(number)
        eventually(lambda: not listening(server.port))
        held.unlink()
        assert text(calling.result()) == "released"

    assert server.wait(30) == (-number if number == signal.SIGKILL else 0)
    eventually(lambda: server.stderr.closed)  # Every process that shared the pipe has ended.
    assert not logged(server, "Traceback")


@pytest.mark.slow
def test_workers_need_the_shared_store(tmp_path):
    (tmp_path / "rushlight.toml").write_text('sources.s.python = "absent:registry"')
    done = command("stream", "--workers", 2, "--port", 0, cwd=tmp_path)
    assert done.returncode == 1 and "store.url" in done.stderr


@pytest.mark.external
@pytest.mark.slow
def test_workers_cannot_hold_sessions(configured):
    done = command("stream", *configured("stateful = true"), "--workers", 2, "--port", 0)
    assert done.returncode == 1 and "http.stateful" in done.stderr


@pytest.mark.external
@pytest.mark.slow
def test_workers_that_cannot_start_end_the_parent(configured, tmp_path):
    options = configured()
    (tmp_path / "replica_operations.py").unlink()
    done = command("stream", *options, "--workers", 2, "--port", 0)
    assert done.returncode == 1 and "nothing to serve" in done.stderr
