import json
import subprocess

import pytest

from support.documents import write
from support.gateways import RUSHLIGHT, command, eventually, raw_stdio

pytestmark = pytest.mark.slow

PING = '{"jsonrpc":"2.0","id":1,"method":"ping"}\n'


def waiting(mark):
    arguments = {"name": "own_wait", "arguments": {"mark": str(mark)}}
    params = {"name": "call_tool", "arguments": arguments, "_meta": {"progressToken": 1}}
    return {"jsonrpc": "2.0", "id": "slow", "method": "tools/call", "params": params}


def test_only_the_protocol_reaches_stdout(config):
    with raw_stdio("--config", config) as raw:
        reply = raw.ask("tools/call", name="call_tool", arguments={"name": "own_shout"})
        raw.process.stdin.close()
        assert raw.process.wait(30) == 0

    assert reply["result"]["content"][0]["text"] == "done"
    assert [json.loads(line)["id"] for line in raw.output.seen] == ["initialize", "tools/call"]
    eventually(lambda: "".join(raw.process.log.seen).count("noise") == 3)


def test_malformed_lines_are_answered_and_notifications_are_not(config):
    write(config, config.read_text() + "\n[limits]\nmessage_bytes = 300000")
    cases = [
        (b"{oops", None, -32700),
        (b"\xff\xfe", None, -32700),
        (b"[" * 200_000, None, -32700),
        (b"[]", None, -32600),
        (b'{"jsonrpc":"2.0","id":7}', 7, -32600),
        (b'{"jsonrpc":"1.0","id":8,"method":"ping"}', 8, -32600),
        (b'"' + b"x" * 900_000 + b'"', None, -32600),
    ]
    with raw_stdio("--config", config) as raw:
        for line, request_id, code in cases:
            raw.send(b'\r\n{"jsonrpc":"2.0","method":"notifications/unheard-of","params":5}\n' + line)
            reply = raw.receive()
            assert (reply["id"], reply["error"]["code"]) == (request_id, code)
        assert raw.ask("ping")["result"] == {}


def test_cancellation_and_the_end_of_input_reach_the_operation(config, tmp_path):
    with raw_stdio("--config", config) as raw:
        raw.send(waiting(tmp_path / "cancelled"))
        assert raw.receive()["params"]["message"] == "waiting"
        raw.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "slow"}})
        eventually((tmp_path / "cancelled").exists)

        raw.send(waiting(tmp_path / "ended"))
        assert raw.receive()["method"] == "notifications/progress"
        raw.process.stdin.close()

        assert raw.process.wait(30) == 0
        assert (tmp_path / "ended").exists()


def test_files_can_stand_in_for_pipes(config, tmp_path):
    with write(tmp_path / "in", PING).open() as given, (tmp_path / "out").open("w") as output:
        subprocess.run([*RUSHLIGHT, "start", "--config", config], stdin=given, stdout=output, timeout=60)

    assert json.loads((tmp_path / "out").read_text())["result"] == {}


def test_the_wire_log_is_private_and_has_both_directions(config, tmp_path):
    log = write(tmp_path / "wire.jsonl", "")
    log.chmod(0o644)

    done = command("start", "--config", config, "--wire-log", log, input=PING)

    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(r["direction"], r["message"]) for r in records] == [
        ("in", json.loads(PING)),
        ("out", json.loads(done.stdout)),
    ]
    assert log.stat().st_mode & 0o777 == 0o600
