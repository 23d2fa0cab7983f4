"""Mangled input gets an answer or a clear refusal. RUSHLIGHT_FUZZ_SEEDS makes the runs longer."""

import json
import os
import random
import socket
from urllib.parse import urlsplit

import httpx2
import pytest

from rushlight.gateway import Registry
from rushlight.gateway.cli.editors import jsonc
from support.documents import document, library, write
from support.gateways import raw_stdio, streaming
from support.http import request
from support.model import indexed

ROUNDS = 50 * int(os.environ.get("RUSHLIGHT_FUZZ_SEEDS", "4"))
ODD = [
    *"\0\t\n \"'\\/#~%*:,.-_=[]{}0é😀İß\u0301\u202e\ufeff\ud83d²٣",
    "9" * 30,
    "null",
    "-1",
    "1e999",
    "\\ud800",
]
WORDS = [
    "source:",
    "tag:",
    "ſource:",
    "lib",
    "book desk",
    "remove",
    "read4",
    "bok",
    "the",
    "not",
    "GET /",
    "aB",
]
SEARCH = {"name": "search_tools", "arguments": {"query": "book", "limit": 2}}

registry = Registry()


@registry.operation
def numbers() -> list[dict[str, int]]:
    return [{"n": n} for n in range(3_000)]


@pytest.fixture
def chance():
    return random.Random(9)


def mangled(chance, text, pieces=ODD):
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(text))
        text = text[:at] + chance.choice(["", *pieces]) + text[at + chance.choice([0, 0, 1, 1, 5]) :]
    return text


def mangled_message(chance, message):
    """Bytes on one line: half the time JSON with one wrong value, and otherwise mangled as text."""
    if chance.random() < 0.5:
        return mangled(chance, json.dumps(message)).replace("\n", "").encode(errors="surrogatepass")
    holder = message = json.loads(json.dumps(message))
    while (
        isinstance(holder[key := chance.choice(list(holder))], dict) and holder[key] and chance.random() < 0.7
    ):
        holder = holder[key]
    holder[key] = chance.choice([None, True, -1, 1.5, 10**30, "", "²", "\ud83d", [], [[]], {}, {"": None}])
    return json.dumps(message).encode()


def assert_sound(reply, given, *codes):
    assert reply.code in (None, *codes), (given, reply)
    assert all(text.encode() for text in reply.texts), given


@pytest.mark.slow
@pytest.mark.parametrize("ranker", ["keywords", "hybrid"])
async def test_queries(started, lib, chance, ranker):
    gateway = await (indexed(started, {"lib": lib}) if ranker == "hybrid" else started({"lib": lib}))
    for _ in range(ROUNDS):
        query = "".join(chance.choices([*WORDS, *ODD, *" " * 15], k=chance.randint(1, 12)))
        reply = await gateway.client().search(query, chance.choice([None, 0, -1, 1, 10**20]))
        assert_sound(reply, query, "invalid_arguments")
        if not reply.failed and (cursor := reply.json.get("next_cursor")):
            assert_sound(await gateway.client().search(cursor=cursor), query)


async def test_cursors(started, lib, chance):
    client = (await started({"lib": lib, "own": registry})).client()
    searching = (await client.search("book")).json["next_cursor"]
    reading = (await client.call("own_numbers")).note["next"]["arguments"]["arguments"]["cursor"]
    for _ in range(ROUNDS):
        if (cursor := mangled(chance, chance.choice([searching, reading]))) != searching:
            assert (await client.search(cursor=cursor)).code == "invalid_cursor", cursor
        if cursor != reading:
            reply = await client.call("read_result", {"cursor": cursor})
            assert reply.code in ("invalid_cursor", "invalid_arguments"), cursor


@pytest.mark.filterwarnings("ignore:deprecated string literal")
async def test_selections(started, chance):
    client = (await started({"own": registry})).client()
    cursor = (await client.call("own_numbers")).note["next"]["arguments"]["arguments"]["cursor"]
    sound = ["[:3].{a:n}", "[:9][?n>`1`].n", "max_by([:9],&n)", "[:9:2].n|avg(@)", "ceil(to_number('1'))"]
    for _ in range(ROUNDS):
        select = mangled(chance, chance.choice(sound), [*ODD, *"&|@`()<", "nan", "[::0]"])
        reply = await client.call("read_result", {"cursor": cursor, "select": select})
        assert_sound(reply, select, "invalid_arguments")


async def test_drill_down_references(started, tmp_path, api, chance):
    fields = {f"a/{n}~": {"enum": [f"value {m}" for m in range(900 if n < 2 else 2)]} for n in range(400)}
    schema = {
        "properties": {"wide": {"properties": fields}, "any": {"anyOf": [{"items": fields["a/0~"]}, {}]}}
    }
    post = {"operationId": "add", "requestBody": {"content": {"application/json": {"schema": schema}}}}
    path = write(tmp_path / "a.json", document({"/add": {"post": post}}))
    client = (await started({"a": {"openapi": str(path), "base_url": api.url}})).client()
    known = ["a_add"]
    for _ in range(ROUNDS):
        name = chance.choice(known)
        text = (await client.details(name)).texts[0]
        known += [part.partition('"')[0] for part in text.split('"$ref":"')[1:4] if part.startswith("a_add#")]
        name = "a_add#" + mangled(chance, name.partition("#")[2], [*ODD, "/", "/0", "~1", "/..", "/enum"])
        assert_sound(await client.details(name), name, "invalid_arguments", "unknown_tool")
    assert len(set(known)) > 3


def test_jsonc(chance):
    sound = '// a\n{\r\n\t"servers": { /* b */ "a": [1, {"c": "//"},], // d\n "mine": 2\n},\n "e": 1.5}\n'
    for _ in range(10 * ROUNDS):
        text = mangled(chance, sound, [*ODD, "//", "/*", "*/", "\r", "9" * 5_000])
        try:
            root = jsonc.parse(text)
        except json.JSONDecodeError:
            continue
        if (
            root
            and isinstance(root.value, dict)
            and isinstance(servers := root.value.get("servers", {}), dict)
        ):
            added = jsonc.put(text, "servers", "new", [1])
            assert jsonc.parse(added).value == root.value | {"servers": servers | {"new": [1]}}, text
            for key in servers:
                rest = {name: value for name, value in servers.items() if name != key}
                assert jsonc.parse(jsonc.remove(text, "servers", key)).value["servers"] == rest, text


@pytest.fixture
def arguments(tmp_path, api):
    return write(tmp_path / "lib.json", library(20)), "--base-url", api.url


@pytest.mark.slow
def test_stdio_framing(arguments, chance):
    with raw_stdio(*arguments) as raw:
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": SEARCH}
        data = b"".join(
            mangled_message(chance, message) + chance.choice([b"\n", b"\r\n"]) for _ in range(ROUNDS)
        )
        for start in range(0, len(data), 97):
            raw.process.stdin.write(data[start : start + 97])
            raw.process.stdin.flush()
        raw.send(message | {"id": "last"})
        while (reply := raw.receive()).get("id") != "last":
            assert reply.get("error", {}).get("code") != -32603 and "internal" not in str(reply), reply

        assert "a book record" in str(reply)
    assert "Traceback" not in "".join(raw.process.log.seen)


@pytest.mark.slow
def test_http_framing(arguments, chance):
    options = request("tools/call", SEARCH)
    with streaming(*arguments) as gateway:
        address = urlsplit(gateway.url)
        for _ in range(2 * ROUNDS):
            headers = options["headers"] | {"Content-Type": "application/json", "Host": address.netloc}
            headers |= chance.choice([{}, {"Mcp-Protocol-Version": "2025-11-25"}])
            body = json.dumps(options["json"]).encode()
            if chance.random() < 0.7:
                body = mangled_message(chance, options["json"])
            else:
                name = chance.choice([*headers, "Origin"])
                headers[name] = mangled(chance, headers.get(name, gateway.root))
            head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
            head = f"POST /mcp HTTP/1.1\r\n{head}Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
            data = head.encode(errors="surrogatepass") + body
            with socket.create_connection((address.hostname, address.port), 10) as line:
                if chance.random() < 0.1:  # The client leaves halfway.
                    line.sendall(data[: chance.randrange(len(data))])
                    continue
                line.sendall(data)
                with line.makefile("rb") as replies:
                    reply = replies.read()
            assert reply[9:10] in (b"2", b"4") and b"-32603" not in reply, (data, reply)
            assert b"internal" not in reply, (data, reply)

        assert "a book record" in httpx2.post(gateway.url, **options).text
    log = "".join(gateway.log.seen)
    assert "Traceback" not in log, log[:6_000]
