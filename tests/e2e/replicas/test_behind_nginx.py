"""Two replicas behind the nginx configuration that ships, sharing a real Valkey."""

import hashlib
import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import pytest

from support.calling import call, note, text, tool, value
from support.gateways import eventually, streaming
from support.http import request
from support.servers import nginx, valkey_server

pytestmark = [pytest.mark.external, pytest.mark.slow]

YES = {"confirm": {"action": "accept", "content": {"confirm": True}}}


@pytest.fixture
def site(tmp_path, configured, public_port):
    options = configured()
    with streaming(*options) as a, streaming(*options) as b, nginx(tmp_path, public_port, a.root, b.root):
        yield SimpleNamespace(a=a, b=b, port=public_port, url=f"http://127.0.0.1:{public_port}/mcp")


def approve(url, question):
    return call(url, "s_pay", requestState=question["requestState"], inputResponses=YES)


def next_page(url, page):
    return tool(url, "call_tool", note(page)["next"]["arguments"])


def test_what_one_replica_begins_the_other_continues(site):
    # nginx alternates, so each step below lands on the replica that did not serve the one before.
    turns = [value(call(site.url, "s_who"))[0] for _ in range(4)]
    assert turns == 2 * [site.a.pid, site.b.pid]

    first = value(tool(site.url, "search_tools", {"query": "say", "limit": 2}))
    second = value(tool(site.url, "search_tools", {"cursor": first["next_cursor"]}))
    assert second["tools"] and not any(hit in first["tools"] for hit in second["tools"])

    pages = [call(site.url, "s_numbers")]
    while "next" in note(pages[-1]):
        pages.append(next_page(site.url, pages[-1]))
    assert len(pages) > 2 and json.loads("".join(map(text, pages))) == list(range(20_000))

    data = bytes(range(256)) * 12_000
    upload = value(call(site.url, "upload"))
    assert [httpx2.put(upload["url"], content=data).status_code for _ in range(2)] == [201, 404]
    for _ in range(2):
        assert (
            text(call(site.url, "s_digest", {"file": upload["handle"]})) == hashlib.sha256(data).hexdigest()
        )

    question = call(site.url, "s_pay")
    assert text(approve(site.url, question)) == "paid"
    assert [value(approve(site.url, question))["error"]["code"] for _ in range(2)] == 2 * ["denied"]


def test_sigterm_under_load_loses_no_call(site):
    answered, stop = [], threading.Event()

    def load(seconds):
        # The standard library's client is light enough to keep the replicas busy.
        arguments = {"name": "s_work", "arguments": {"seconds": seconds}}
        sent = request("tools/call", {"name": "call_tool", "arguments": arguments})
        headers = sent["headers"] | {"Content-Type": "application/json"}
        connection = http.client.HTTPConnection("127.0.0.1", site.port, timeout=60)
        while not stop.is_set():
            connection.request("POST", "/mcp", json.dumps(sent["json"]), headers)
            response = connection.getresponse()
            body = response.read()
            assert response.status == 200, body
            answered.append(value(json.loads(body)["result"]))
        connection.close()

    with ThreadPoolExecutor(16) as pool:
        loads = [pool.submit(load, seconds) for seconds in 4 * [0, 0, 0.02, 0.4]]
        try:
            eventually(lambda: answered.count(site.a.pid) > 100)
            site.a.terminate()
            assert site.a.wait(60) == 0
            so_far = len(answered)
            eventually(lambda: len(answered) > so_far + 100 or any(each.done() for each in loads))
        finally:
            stop.set()
    assert [each.exception() for each in loads] == 16 * [None]
    assert set(answered) == {site.a.pid, site.b.pid}


def test_after_sigkill_the_other_serves_on(site):
    page, question = call(site.a.url, "s_numbers"), call(site.a.url, "s_pay")
    site.a.kill()
    site.a.wait()

    assert {value(call(site.url, "s_who"))[0] for _ in range(4)} == {site.b.pid}
    assert text(next_page(site.url, page)) in json.dumps(list(range(20_000)), separators=(",", ":"))
    assert text(approve(site.url, question)) == "paid"


def test_without_the_store_small_things_work_and_approvals_fail_closed(site, store, tmp_path):
    question = call(site.url, "s_pay")
    store.kill()
    store.wait()

    assert value(tool(site.url, "search_tools", {"query": "pay"}))["tools"]
    assert value(call(site.url, "s_who"))[0] in (site.a.pid, site.b.pid)
    assert "Cut short" in note(call(site.url, "s_numbers"))["hint"]
    assert value(approve(site.url, question))["error"]["code"] == "unavailable"
    assert httpx2.get(f"{site.a.root}/readyz").status_code == 200

    with valkey_server(tmp_path, port=store.port):
        # An empty store cannot tell whether the approval was spent.
        assert value(approve(site.url, question))["error"]["code"] == "denied"
        assert text(approve(site.url, call(site.url, "s_pay"))) == "paid"


def test_a_paused_script_outlives_its_replica_and_repeats_no_write(site, tmp_path):
    code = f"""
def log(line):
    call('s_append', {{'path': {str(tmp_path / "ledger")!r}, 'line': line}})
first = call('s_who')[0]
log('before')
call_each('s_pay', [{{}}, {{}}])
log('after')
[first, call('s_who')[0]]"""
    question = call(site.a.url, "script", {"code": code})
    site.a.kill()
    site.a.wait()

    answer = {"requestState": question["requestState"], "inputResponses": YES}
    resumed, again = (call(site.url, "script", {"code": code}, **answer) for _ in range(2))

    assert value(resumed) == [site.a.pid, site.b.pid]
    assert note(resumed)["completed"] == {"s_append": 2, "s_pay": 2}
    assert value(again)["error"]["code"] == "denied"
    assert (tmp_path / "ledger").read_text() == "before\nafter\n"
