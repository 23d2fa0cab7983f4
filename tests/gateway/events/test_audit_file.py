"""The audit file holds each line whole, with each argument as it was."""

import errno
import json
import os
from decimal import Decimal

from rushlight.gateway.config.events import AuditSettings
from rushlight.gateway.events import audit
from rushlight.gateway.events.emitter import EventEmitter
from rushlight.gateway.events.event import RequestEvent
from rushlight.gateway.system.masking import Hold


def writer(path):
    events = EventEmitter([audit.AuditSink(AuditSettings(file=path, arguments=True))])
    return lambda arguments: events.emit(RequestEvent(None, "call", arguments=arguments))


def test_arguments_keep_their_digits_and_lose_their_secrets(tmp_path):
    _held = Hold("audit-kéy-5521")

    writer(tmp_path / "log")({"amount": Decimal("0.10000000000000000001"), "key": "audit-kéy-5521"})

    assert (tmp_path / "log").read_text().endswith('{"amount":0.10000000000000000001,"key":"[secret]"}}\n')


def test_a_line_that_a_full_disk_cut_spoils_no_other(tmp_path, monkeypatch):
    write, room, real = writer(tmp_path / "log"), [20], os.write

    def filling(descriptor, data):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(descriptor, data[: room.pop()])

    with monkeypatch.context() as patched:
        patched.setattr(audit.os, "write", filling)
        write(1)
        write(2)
    write(3)
    with (tmp_path / "log").open("a") as file:
        file.write('{"cut before a restart')
    writer(tmp_path / "log")(4)

    lines = (tmp_path / "log").read_text().splitlines()
    assert len(lines) == 4 and [json.loads(line)["arguments"] for line in lines[1::2]] == [3, 4]
