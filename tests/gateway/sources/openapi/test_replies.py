"""What the caller gets for each kind of response, and for none."""

import asyncio
import gzip
import json
import socket
import threading
import time
from email.utils import formatdate

import pytest

from rushlight.gateway.calls import Blob
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.errors import SourceError
from support.api import HANG_UP, Api, Reply
from support.clients import Bench, endpoint


@pytest.fixture
async def bench():
    async with Bench() as bench:
        yield bench


WRITE = endpoint(method="POST")


def moved(location, status=302):
    return Reply(b"", status, None, {"Location": location})


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        (b'{ "n": 1.10e400,\n "s": "a  \\u00e9" }', "application/json", '{"n":1.10e400,"s":"a  \\u00e9"}'),
        (b"\xef\xbb\xbf[ 1 ]\r\n", "application/problem+json", "[1]"),
        (b"{ not json", "application/json", "{ not json"),
        (b"[ " * 100_000, "application/json", "[ " * 100_000),
        (b"[ 1 ]", "text/plain", "[ 1 ]"),
        (b'{"a": 1}\n{"a": 2}\n', "application/x-ndjson", '{"a": 1}\n{"a": 2}\n'),
        ('[ "鳥" ]'.encode("utf-16"), "application/json; charset=UTF-16", '["鳥"]'),
        ("鳥".encode("shift_jis"), 'text/csv; Charset="Shift_JIS"', "鳥"),
        (b"<a>\xff</a>", "application/atom+xml; charset=latin1", "<a>ÿ</a>"),
    ],
    ids=range(9),
)
async def test_text_survives(bench, body, content_type, text):
    bench.api.answer(body, content_type=content_type)

    result = await bench.connect().call()

    assert (result.content, result.note) == ([{"type": "text", "text": text}], {})


@pytest.mark.parametrize(
    ("content_type", "name"),
    [
        ("application/pdf;charset=UTF-8", "application/pdf"),
        ("text/plain; charset=zlib", "text/plain"),
        ("application/atom+xml", "application/atom+xml"),
        ("application/json", "application/json"),
        ("nonsense", "application/octet-stream"),
        (None, "application/octet-stream"),
    ],
)
async def test_other_bytes_are_left_alone(bench, content_type, name):
    bench.api.answer(b"\0\xff", content_type=content_type)

    assert (await bench.connect().call()).content == [Blob(b"\0\xff", name)]


async def test_the_document_gives_the_type_that_a_response_leaves_out(bench):
    bench.api.answer(b"[ 1 ]", content_type=None)

    assert await bench.connect().text(endpoint(accept=("application/json",))) == "[1]"


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        ('attachment; filename="a b.zip"', "a b.zip"),
        ("attachment; filename=plain.zip; filename*=UTF-8''%C3%B6.zip", "ö.zip"),
        ('attachment; filename="../../.profile"', "profile"),
        ("inline", None),
    ],
)
async def test_a_file_keeps_its_name_but_not_its_folder(bench, disposition, name):
    bench.api.answer(b"PK", content_type="application/zip", headers={"Content-Disposition": disposition})

    assert (await bench.connect().call()).content[0].name == name


async def test_useful_headers_come_through_and_cookies_do_not(bench):
    headers = {
        "Link": ["</a>; rel=next", "</z>; rel=last"],
        "ETag": '"7"',
        "Set-Cookie": "sid=1",
        "X-Other": "x",
    }
    bench.api.answer(status=201, headers=headers | {"Location": "/birds/7", "X-Total-Count": 40})
    client = bench.connect(base_url=bench.api.url.replace("127.0.0.1", "localhost"))

    note = (await client.call()).note
    await client.call()

    useful = {
        "location": "/birds/7",
        "link": "</a>; rel=next, </z>; rel=last",
        "etag": '"7"',
        "x-total-count": "40",
    }
    assert note == {"status": 201, "headers": useful}
    assert bench.api.last.headers["cookie"] is None


async def test_a_huge_header_cannot_flood_the_reply(bench):
    bench.api.answer(headers={"Link": "x" * 30_000, "ETag": "7"})

    headers = (await bench.connect().call()).note["headers"]

    assert headers == {"link": "(30,000 bytes: too long to show)", "etag": "7"}


async def test_an_empty_reply_says_so(bench):
    bench.api.answer(b"", 204)

    assert await bench.connect().text(WRITE) == "HTTP 204 No Content, with no body."


async def test_head_tells_of_the_body_that_it_leaves_out(bench):
    bench.api.answer(b"12345", content_type="image/png")

    result = await bench.connect().call(endpoint(method="HEAD"))

    assert result.note["headers"] == {"content-type": "image/png", "content-length": "5"}


async def test_the_limit_counts_decompressed_bytes(bench):
    client = bench.connect(Limits(result_bytes=100_000))

    def answer(size):
        bench.api.answer(gzip.compress(b"a" * size), 200, "text/plain", {"Content-Encoding": "gzip"})

    answer(100_001)
    read, write = await client.error(), await client.error(WRITE)
    answer(100_000)

    assert (read.code, write.code) == ("too_large", "too_large") and "carried out" in write.message
    assert await client.text() == "a" * 100_000


async def test_an_error_carries_the_apis_message(bench):
    bench.api.answer(b'{ "why": "no such bird" }', 404, headers={"X-Request-Id": "r7"})

    error = await bench.connect().error()

    assert (error.code, error.message) == ("upstream_error", 'HTTP 404 Not Found: {"why":"no such bird"}')
    assert error.extra == {"status": 404, "headers": {"x-request-id": "r7"}}


async def test_an_error_page_is_reduced_to_its_words(bench):
    page = (
        "<!DOCTYPE html><style>p{}</style><script>a<b</script><!-- <p> --><h1>Down &amp; out</h1>\n<p>1 < 2"
    )
    bench.api.answer(page, 502, "text/html")

    assert (await bench.connect().error()).message == "HTTP 502 Bad Gateway: Down & out 1 < 2"


@pytest.mark.parametrize("piece", ["é", "<a", "<script", "<!--"])
async def test_a_huge_error_is_still_the_apis_error(bench, piece):
    bench.api.answer(piece * 500_000, 500, "text/html")

    error = await bench.connect(Limits(result_bytes=1000)).error()

    assert error.code == "upstream_error" and len(error.message.encode()) < 3_100


@pytest.mark.parametrize(
    ("status", "read", "write"),
    [(400, False, False), (429, True, True), (501, False, False), (503, True, False)],
)
async def test_retryable_means_safe_to_repeat(bench, status, read, write):
    bench.api.answer(status=status)
    client = bench.connect()

    assert ((await client.error()).retryable, (await client.error(WRITE)).retryable) == (read, write)
    assert len(bench.api.requests) == 2


async def test_retry_after_is_passed_on_in_seconds(bench):
    client = bench.connect()

    async def seconds(header):
        bench.api.answer(status=429, headers={"Retry-After": header})
        return (await client.error()).extra.get("retry_after")

    assert await seconds("12") == 12
    assert 3000 < await seconds(formatdate(time.time() + 3600, usegmt=True)) <= 3600
    assert await seconds("soon") is None


async def test_an_api_that_is_down_can_be_tried_again(bench):
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        client = bench.connect(base_url=f"http://127.0.0.1:{unopened.getsockname()[1]}", query={"key": "k3y"})

        error = await client.error(WRITE)

    assert (error.code, error.retryable) == ("unavailable", True)
    assert "refused" in error.message and "k3y" not in error.message


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "GET"])
async def test_a_write_that_is_cut_off_is_never_sent_again(bench, method):
    bench.api.script(Reply(), HANG_UP, Reply())
    client = bench.connect()
    await client.call()

    error = await client.error(endpoint(method=method, read_only=False))

    assert len(bench.api.requests) == 2
    assert (error.code, error.retryable) == ("unavailable", False) and "outcome is unknown" in error.message


async def test_a_read_survives_a_dropped_connection(bench):
    bench.api.script(HANG_UP, Reply([1]))

    assert await bench.connect().text() == "[1]"


async def test_half_a_body_is_not_a_result(bench):
    bench.api.answer(b"[1", headers={"Content-Length": 9, "Connection": "close"})

    error = await bench.connect().error()

    assert (error.code, error.retryable) == ("unavailable", True)


async def test_connections_are_reused(bench):
    client = bench.connect()
    for target in (None, WRITE, None):
        await client.call(target)

    assert len({request.port for request in bench.api.requests}) == 1


async def test_slow_calls_do_not_queue_behind_each_other(bench):
    together = threading.Barrier(120, timeout=20)
    bench.api.respond = lambda request: Reply(together.wait())
    client = bench.connect()

    answers = await asyncio.gather(*(client.text() for _ in range(120)))

    assert sorted(map(int, answers)) == list(range(120))


async def test_a_cancelled_call_does_not_answer_the_next(bench):
    arrived, released = threading.Event(), threading.Event()

    def slowly(request):
        arrived.set()
        released.wait(20)
        return Reply(["late"])

    bench.api.respond = slowly
    client = bench.connect()
    first = asyncio.create_task(client.call())
    await asyncio.to_thread(arrived.wait, 20)
    first.cancel()
    await asyncio.wait([first])
    bench.api.answer(["next"])
    released.set()

    assert await client.text() == '["next"]'


async def test_a_redirect_on_the_origin_is_followed_with_credentials(bench):
    bench.api.script(moved("/new place?a=%2F"), Reply([1]))

    text = await bench.connect(query={"key": "k"}, auth={"bearer": "t"}).text()

    assert (text, bench.api.last.target) == ("[1]", "/new%20place?a=%2F&key=k")
    assert bench.api.last.headers["authorization"] == "Bearer t"


async def test_a_redirect_to_another_origin_is_reported_not_followed(bench):
    with Api() as other:
        bench.api.script(moved(other.url))

        result = await bench.connect(headers={"X-Key": "k"}).call()

    assert result.note == {"status": 302, "headers": {"location": other.url}} and not other.requests
    assert "not followed" in result.content[0]["text"]


@pytest.mark.parametrize(("status", "sent"), [(301, 1), (302, 1), (303, 1), (307, 2), (308, 2)])
async def test_a_write_is_redirected_only_if_it_was_not_carried_out(bench, status, sent):
    bench.api.script(moved("/birds/", status), Reply())

    await bench.connect().call(WRITE)

    assert [request.method for request in bench.api.requests] == ["POST"] * sent


@pytest.mark.parametrize("location", ["/birds", "http://[", "ftp://127.0.0.1/"])
async def test_a_redirect_that_leads_nowhere_ends(bench, location):
    bench.api.script(moved(location))

    assert (await bench.connect().call()).note["status"] == 302 and len(bench.api.requests) <= 6


async def test_document_headers_go_only_to_the_documents_origin(bench):
    url = f"{bench.api.url}/openapi.json"
    client = bench.connect(openapi=url, document_headers={"X-Docs": "d"}, auth={"bearer": "t"}).client
    with Api() as other:
        assert json.loads(await client.fetch(url, 100)) == {"ok": True}
        await client.fetch(f"{other.url}/shared.json", 100)
    await bench.connect(document_headers={"X-Docs": "d"}).call()

    seen = [(r.headers["x-docs"], r.headers["authorization"]) for r in (*bench.api.requests, other.last)]
    assert seen == [("d", None), (None, None), (None, None)]


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (Reply("gone", 410, "text/plain"), "HTTP 410 Gone: gone"),
        (Reply("x" * 101), "document_bytes"),
        (moved("https://127.0.0.1:0/?sig=hidden"), "another origin"),
        (HANG_UP, "connection closed"),
    ],
)
async def test_a_failed_fetch_names_the_cause_and_no_secret(bench, reply, problem):
    bench.api.script(reply)
    url = bench.api.url.replace("//", "//ada:hidden@") + "/openapi.json?token=hidden"

    with pytest.raises(SourceError, match=problem) as caught:
        await bench.connect(openapi=url).client.fetch(url, 100)

    assert "hidden" not in str(caught.value) and "/openapi.json" in str(caught.value)
    assert bench.api.last.headers["authorization"] == "Basic YWRhOmhpZGRlbg=="


async def test_a_fetch_has_a_deadline(bench):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(SourceError, match="within"):
        await bench.connect(timeout_seconds=0.05).client.fetch(
            f"http://127.0.0.1:{silent.getsockname()[1]}", 9
        )
