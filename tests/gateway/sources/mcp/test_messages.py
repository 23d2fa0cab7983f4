import base64
import json
import random
from decimal import Decimal

import httpx2
import msgspec
import pytest

from rushlight.gateway.sources.mcp import messages
from rushlight.gateway.sources.mcp.http_replies import StreamPosition, read_messages


@pytest.mark.parametrize("escaped", [False, True])
def test_a_message_read_in_steps_is_the_same_wherever_it_is_cut(monkeypatch, escaped):
    chance = random.Random(1)
    for size in range(20, 80):
        monkeypatch.setattr(messages, "LARGE_BYTES", size)
        text = "".join(chance.choices('a"\\\né😀u\x00', k=200))
        result = {"content": [{"type": "text", "text": text}], "structuredContent": {"text": text}}

        read = messages.decode(bytearray(json.dumps({"result": result}, ensure_ascii=escaped).encode()))

        assert read["result"]["content"] == result["content"]
        assert isinstance(raw := read["result"]["structuredContent"], msgspec.Raw)
        assert json.loads(bytes(raw)) == {"text": text}


def test_a_faulty_message_keeps_its_digits_and_its_bytes():
    data = b'{"result":{"content":[{"type":"text","text":"caf\xe9"}],"n":[NaN,1.000000000000000001]}}'

    result = messages.decode(bytearray(data))["result"]

    assert result["n"] == [None, Decimal("1.000000000000000001")]
    assert base64.b64decode(result["content"][0]["resource"]["blob"]) == b"caf\xe9"


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("step", [1, 2, 7, 1_000])
async def test_events_are_read_wherever_the_chunks_end(ending, step):
    stream = (
        b'\xef\xbb\xbfdata: {"a":\ndata:1}\n\n: comment\nevent: other\ndata: x\n\nid: 4\nretry: 20\ndata:\n\n'
        b'event: message\ndata: {"b":"\xc3\xa9"}\n\nid: 5\ndata: {"cut":1}\n'
    ).replace(b"\n", ending)

    async def chunks():
        for start in range(0, len(stream), step):
            yield stream[start : start + step]

    response = httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=chunks())
    position = StreamPosition()

    assert [message async for message in read_messages(response, 100, position)] == [{"a": 1}, {"b": "é"}]
    assert position == StreamPosition(b"4", 0.02)
