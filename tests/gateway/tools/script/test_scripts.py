"""Scripts, as a model writes them."""

import asyncio
import json
import os
import signal
from decimal import Decimal

import pytest

from rushlight.gateway import Blob, Context, Question, Registry, Result, ToolError
from rushlight.gateway.tools.dispatch import UnlistedTool, dispatch
from rushlight.gateway.tools.local_client import Reply
from rushlight.gateway.tools.request import RequestContext
from rushlight.gateway.tools.sandbox.interpreter import Interpreter
from rushlight.policies import Caller
from support.documents import write
from support.gateways import alive, eventually

YES, NO = {"action": "accept", "content": {"confirm": True}}, {"action": "decline"}
EXACT = '{"big":123456789012345678901234567890,"fine":1.000000000000000001,"plain":0.5}'


class Shop:
    def __init__(self):
        self.registry = registry = Registry()
        self.written, self.running, self.most = [], 0, 0
        self.waiting = asyncio.Event()

        @registry.operation(read_only=True)
        async def get(n: int) -> dict:
            """Get."""
            self.running += 1
            self.most = max(self.most, self.running)
            await asyncio.sleep(0.001)
            self.running -= 1
            if n < 0:
                raise ToolError("unavailable", "Down.", retryable=True)
            return {"n": n, "ok": True}

        @registry.operation
        async def put(n: int) -> str:
            """Put."""
            if n == 404:
                raise ToolError("upstream_error", "No such thing.", status=404)
            self.written.append(n)
            if n == 500:
                raise RuntimeError("private")
            if n == 999:
                self.waiting.set()
                await asyncio.Event().wait()
            return "stored"

        @registry.operation
        def pay(n: int) -> str:
            """Pay."""
            self.written.append(f"pay {n}")
            return "paid"

        @registry.operation
        def sign(n: int, context: Context):
            """Sign."""
            if not context.answers:
                return Question({"who": {"message": "Who?", "requestedSchema": {"type": "object"}}}, "asked")
            self.written.append(f"sign {n}")
            return context.answers["who"].get("content", {})

        @registry.operation(read_only=True)
        def scan() -> Blob:
            """Scan."""
            return Blob(b"%PDF", "application/pdf", "a.pdf")

        registry.add(
            "version", {"type": "object"}, lambda given: "1.10", description="Version", read_only=True
        )
        registry.add("exact", {"type": "object"}, lambda given: EXACT, description="Exact", read_only=True)
        registry.add(
            "keep", {"type": "object", "additionalProperties": True}, self.written.append, description="Keep"
        )


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def front(started, shop):
    async def start(*rules, **settings):
        confirm = {"effect": "confirm", "operations": "s_pay", "message": "Money moves."}
        table = {"python": shop.registry} | settings.pop("table", {})
        return await started(
            {"s": table}, policy={"default": "allow", "rules": [confirm, *rules]}, **settings
        )

    return start


@pytest.fixture
async def script(front):
    return (await front()).client().script


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("call('s_get', {'n': 1})['n'] + 1", "2"),
        ("r = await call('s_get', {'n': 1})\nreturn r['ok'] == true, null", "[true,null]"),
        ("(await (call('s_get', args={'n': 1})))['n']", "1"),
        (
            "async def one(n):\n    return (await call('s_get', {'n': n}))['n']\nawait one(1) + await one(2)",
            "3",
        ),
        ("async def main():\n    return call('s_get', {'n': 4})['n']\nmain()", "4"),
        ("import asyncio\nlen(await asyncio.gather(*[call('s_get', {'n': n}) for n in (1, 2)]))", "2"),
        ("```python\n  é = 'é'; type = 1; json = 2\r\n  {é: {1}}\n```", '{"é":[1]}'),
        ("for n in range(9):\n    if n:\n        return Counter('aab').most_common(n)", '[["a",2]]'),
        ("{1: 2}.items(), range(2), datetime.date(2030, 1, 2)", '[[[1,2]],[0,1],"2030-01-02"]'),
        ("import asyncio, time\ntime.sleep(0)\nawait asyncio.sleep(0.01)\n'just text'", "just text"),
        ("print('a', 1)", "a 1"),
        ("x = 1", "null"),
        ("if false:\n    1\nelse:\n    try:\n        (1 / 0)\n    except Exception:\n        2", "2"),
        (
            "from asyncio import gather\nawait gather(call('s_get', {'n': 1})['n'], return_exceptions=True)",
            "[1]",
        ),
        ("def big(n): return n > 1\nany(big(r['n']) for r in [call('s_get', {'n': 2})])", "true"),
        ("['" + "''a\n  \nb''" + "']", '["a\\n  \\nb"]'),
        ("[call('s_version')]", '["1.10"]'),
        ("call('s_exact')", EXACT),
        ("call('s_scan')['name']", "a.pdf"),
        ("call_each('s_get', [])", "[]"),
        ("try:\n    call('s_get', {'n': -1})\nexcept Exception as e:\n    return str(e)", "s_get: Down."),
    ],
)
async def test_it_gives_its_value(script, code, text):
    assert (await script(code)).texts == [text]


async def test_what_is_read_is_written_back_unchanged(script, shop):
    reply = await script("call('s_keep', call('s_exact'))\n1")

    assert shop.written == [json.loads(EXACT, parse_float=Decimal)]
    assert reply.note == {"completed": {"s_keep": 1}}


@pytest.mark.parametrize(
    ("code", "error", "said"),
    [
        ("x = 1\nx +", "invalid_arguments", "line 2"),
        ("(" * 500 + ")" * 500, "invalid_arguments", "Nothing ran"),
        ("any(call('s_put', {'n': n}) for n in (1, 2))", "invalid_arguments", "for loop"),
        (
            "def put(n): return call('s_put', {'n': n})\nfor r in (put(n) for n in (1, 2)): break",
            "invalid_arguments",
            "for loop",
        ),
        ("call('s_keep', {'x': [[{}] * 1000] * 1000})", "too_large", "too large"),
        ("print('seen')\n\n{}['a']", "script_failed", "line 3: KeyError"),
        ("import urllib", "script_failed", "There are json"),
        ("import os\nos.environ", "script_failed", "no files, network or environment"),
        ("open('pyproject.toml').read()", "script_failed", "line 1"),
        ("'a' * 10**10", "script_failed", "MemoryError"),
        ("float('nan')", "script_failed", "ValueError"),
        ("call('s_put', {'n': b'1'})", "script_failed", "bytes are not JSON"),
        ("\ncall('s_get', {'m': 1})", "invalid_arguments", "line 2: s_get: m: unknown"),
        ("call('script', {'code': '1'})", "unknown_tool", "No tool is named script"),
        ("call_each('s_get', {'n': 1})", "invalid_arguments", "takes a list"),
        ("call_each('s_put', [{'n': 1}, {'n': 'x'}])", "invalid_arguments", "call 2 of 2 (0 ran)"),
        ("call_each('s_put', [{'n': 1}] * 1001)", "too_large", "1,000 calls"),
        ("call_all('s_pay', {'n': 1})", "denied", "read_only"),
    ],
)
async def test_an_error_names_its_cause_and_nothing_is_written(script, shop, code, error, said):
    reply = await script(code)

    assert reply.code == error and said in reply.json["error"]["message"]
    assert not shop.written


@pytest.mark.parametrize(("n", "key"), [(404, "failed"), (500, "unknown")])
async def test_writes_stop_at_a_failure_and_are_reported_even_if_it_is_caught(script, shop, n, key):
    code = f"call_each('s_put', [{{'n': n}} for n in (1, 2, {n}, 3)])"
    completed = {"s_put": 2, key: [f's_put {{"n":{n}}}']}

    raised, caught = await script(code), await script(f"try:\n    {code}\nexcept BaseException:\n    pass")

    assert raised.json["error"]["completed"] == caught.note["completed"] == completed
    assert 3 not in shop.written and "private" not in raised.texts[0]


async def test_after_a_write_no_failure_is_retryable(script):
    read = "call('s_get', {'n': -1})"

    assert (await script(read)).json["error"]["retryable"]
    assert not (await script(f"call('s_put', {{'n': 1}})\n{read}")).json["error"]["retryable"]


async def test_reads_run_side_by_side_and_wait_for_free_slots(front, shop):
    client = (await front(table={"max_concurrent": 3})).client()

    reply = await client.script("[r['n'] for r in call_each('s_get', [{'n': n} for n in range(40)])]")

    assert reply.json == list(range(40)) and shop.most == 3


async def test_each_call_is_counted_and_audited_as_itself(front, tmp_path):
    gateway = await front(rate_limits=[{"calls": 2, "seconds": 10**9}], audit={"file": tmp_path / "log"})

    reply = await gateway.client().script("for n in range(3):\n    call('s_get', {'n': n})")

    lines = list(map(json.loads, (tmp_path / "log").read_text().splitlines()))
    assert reply.code == "rate_limited" and {line["script"] for line in lines} == {lines[-1]["id"]}
    assert [(line["operation"], line["outcome"]) for line in lines] == [
        *[("s_get", "ok")] * 2,
        ("s_get", "rate_limited"),
        ("script", "rate_limited"),
    ]


BATCH = "call('s_put', {'n': 1})\nprint('begun')\nlen(call_each('s_pay', [{'n': n} for n in (7, 8)]))"


async def test_one_question_shows_a_batch_and_what_was_done(script, shop):
    asked = []

    reply = await script(BATCH, ask=lambda question: asked.append(question["message"]) or YES)

    assert len(asked) == 1 and all(
        part in asked[0] for part in ("s_put (1)", "Money moves.", '{"n":7}\n{"n":8}')
    )
    assert reply.texts[:2] == ["2", "begun"] and shop.written == [1, "pay 7", "pay 8"]


@pytest.mark.parametrize(("ask", "code"), [(lambda _: NO, "declined"), (None, "denied")])
async def test_a_refusal_cannot_be_caught(script, shop, ask, code):
    reply = await script(
        "call('s_put', {'n': 1})\ntry:\n    call('s_pay', {'n': 2})\nfinally:\n    call('s_put', {'n': 3})",
        ask=ask,
    )

    assert (reply.code, reply.json["error"]["completed"], shop.written) == (code, {"s_put": 1}, [1])


async def test_a_batch_too_long_to_show_does_not_begin(front, shop):
    client = (await front(limits={"approval_characters": 100})).client()

    reply = await client.script("call_each('s_pay', [{'n': 1}] * 20)", ask=lambda _: YES)

    assert "too long to show" in reply.texts[0] and not shop.written


async def test_an_approval_covers_only_the_step_that_was_shown(script, shop):
    answers = iter([YES, NO])

    reply = await script("for n in (1, 1):\n    call('s_pay', {'n': n})", ask=lambda _: next(answers))

    assert reply.code == "declined" and shop.written == ["pay 1"]


async def test_an_operations_own_questions_pause_a_batch(script, shop):
    answers = iter({"action": "accept", "content": {"name": name}} for name in "ab")

    reply = await script("call_each('s_sign', [{'n': 1}, {'n': 2}])", ask=lambda _: next(answers))

    assert reply.json == [{"name": "a"}, {"name": "b"}] and shop.written == ["sign 1", "sign 2"]
    assert (
        await script("try:\n    call('s_sign', {'n': 3})\nexcept: pass", ask=lambda _: NO)
    ).code == "declined"


async def send(gateway, code=BATCH, state=None, caller=None, tool="call_tool"):
    context = RequestContext(caller or gateway.local_caller, gateway.files, cannot_ask=None, state=state)
    context.answers = {"confirm": YES}
    return await dispatch(gateway.snapshot, context, tool, {"name": "script", "arguments": {"code": code}})


async def test_an_answer_resumes_its_own_script_once(front, shop):
    gateway = await front()
    state = (await send(gateway)).state

    assert (await send(gateway, BATCH + " ", state))["isError"]
    assert (await send(gateway, BATCH, state, Caller("test", "bo")))["isError"]
    replies = await asyncio.gather(send(gateway, state=state), send(gateway, state=state))

    assert sorted("isError" in reply for reply in replies) == [False, True]
    assert shop.written == [1, "pay 7", "pay 8"]


async def test_a_kept_value_and_a_paused_script_are_judged_again(started, shop, tmp_path):
    policy = '[policy]\ndefault = "allow"\n[[policy.rules]]\neffect = "confirm"\noperations = "s_pay"\n'
    gateway = await started({"s": shop.registry}, config=write(tmp_path / "rushlight.toml", policy))
    state = (await send(gateway)).state
    long = await gateway.client().script("call('s_put', {'n': 2})\nlist(range(20_000))")
    assert len((await gateway.client().whole(long)).json) == 20_000

    write(tmp_path / "rushlight.toml", policy + '[[policy.rules]]\neffect = "deny"\noperations = "s_put"')
    await gateway.reload()

    assert (await gateway.client().whole(long)).code == "invalid_cursor"
    assert "no longer allows" in (await send(gateway, state=state))["content"][0]["text"]
    assert shop.written == [1, 2]


async def test_it_only_reads_through_the_read_tool_and_is_absent_where_it_is_off(front, shop):
    gateway, off = await front(read_tool=True), await front(scripts=False)

    assert (await send(gateway, "call('s_put', {'n': 1})", tool="call_read_tool"))[
        "isError"
    ] and not shop.written
    assert (
        (await off.client().script("1")).code == (await off.client().details("script")).code == "unknown_tool"
    )
    with pytest.raises(UnlistedTool):
        context = RequestContext(gateway.local_caller, gateway.files, direct=True)
        await dispatch(gateway.snapshot, context, "script", {"code": "1"})


async def test_a_write_cut_off_by_the_deadline_is_unknown(front):
    client = (await front(limits={"script_seconds": 0.3})).client()

    error = (await client.script("call('s_put', {'n': 999})")).json["error"]

    assert (error["code"], error["completed"]) == ("timeout", {"unknown": ['s_put {"n":999}']})


async def test_a_caller_runs_a_few_at_once_and_cancelling_ends_one(front, shop):
    gateway = await front(limits={"scripts_per_caller": 1})
    running = asyncio.create_task(
        gateway.client().script("call('s_put', {'n': 999})\ncall('s_put', {'n': 1})")
    )
    await shop.waiting.wait()

    assert (await gateway.client().script("1")).code == "busy"
    assert (await gateway.client(Caller("test", "bo")).script("1")).json == 1
    running.cancel()
    await asyncio.wait([running])

    assert (await gateway.client().script("1")).json == 1 and shop.written == [999]


@pytest.mark.slow
@pytest.mark.parametrize("end", ["limit", "crash", "cancel"])
async def test_a_runaway_costs_only_itself(front, shop, monkeypatch, end):
    workers, start = [], Interpreter.start
    monkeypatch.setattr(
        Interpreter, "start", lambda self, code: workers.append(self._session.worker_pid) or start(self, code)
    )
    client = (await front(limits={"script_compute_seconds": 1 if end == "limit" else 600})).client()
    running = asyncio.create_task(client.script("call('s_put', {'n': 1})\nwhile True: pass"))
    while not shop.written:
        await asyncio.sleep(0.01)

    assert (await client.script("1 + 1")).json == 2
    if end == "cancel":
        running.cancel()
        await asyncio.wait([running])
        await asyncio.to_thread(eventually, lambda: not alive(workers[0]))
    else:
        if end == "crash":
            os.kill(workers[0], signal.SIGKILL)
        error = (await running).json["error"]
        assert (error["code"], error["completed"]) == ("script_failed", {"s_put": 1})
    assert (await client.script("1 + 1")).json == 2


async def test_a_first_page_does_not_pass_for_the_whole(started, lib, api):
    api.answer([{"id": 1}], headers={"Link": '</records0/a?page=2>; rel="next"'})

    reply = await (await started({"lib": lib})).client().script("len(call('lib_read0', {'id': 'a'}))")

    assert reply.json == 1 and "lib_read0" in reply.note["more"]


async def test_a_new_rule_stops_a_running_batch(started, tmp_path):
    registry, written = Registry(), []

    @registry.operation
    async def put(n: int) -> None:
        """Put."""
        written.append(n)
        write(config, "[policy]")
        await gateway.reload()

    config = write(tmp_path / "rushlight.toml", '[policy]\ndefault = "allow"')
    gateway = await started({"s": registry}, config=config)

    error = (await gateway.client().script("call_each('s_put', [{'n': 1}, {'n': 2}])")).json["error"]

    assert written == [1] and error["completed"] == {"s_put": 1}


async def test_an_answer_waits_for_a_worker_and_a_late_one_says_what_was_done(front, shop, clock):
    gateway = await front(limits={"scripts_per_caller": 1}, clock=clock)
    first, second = [(await send(gateway)).state for _ in range(2)]
    blocking = asyncio.create_task(gateway.client().script("call('s_put', {'n': 999})"))
    await shop.waiting.wait()

    resuming = asyncio.create_task(send(gateway, state=first))
    await asyncio.sleep(0.01)
    blocking.cancel()
    assert "isError" not in await resuming

    clock.now += 3_600
    late = Reply(await send(gateway, state=second)).json["error"]
    assert (late["code"], late["completed"], late["retryable"]) == ("denied", {"s_put": 1}, False)


@pytest.mark.parametrize(
    ("texts", "structured", "value"),
    [
        (['{"a": 1}'], {"result": [{"a": 1}]}, [{"a": 1}]),
        (["1.10"], {"result": "1.10"}, "1.10"),
        (["[1]"], {"result": "[1]"}, [1]),
        (['{"result": 1}'], {"result": 1}, {"result": 1}),
        (['{"a": 1}', '{"a": 2}'], None, [{"a": 1}, {"a": 2}]),
    ],
)
async def test_a_tools_result_keeps_its_type(started, texts, structured, value):
    registry, blocks = Registry(), [{"type": "text", "text": text} for text in texts]
    registry.add(
        "get", {"type": "object"}, lambda given: Result(blocks, False, structured), description="Get"
    )

    assert (await (await started({"s": registry})).client().script("[call('s_get')]")).json == [value]


async def test_a_list_with_unreachable_places_is_not_whole(started, lib, api):
    api.answer({"records": [{"id": 1}, {"id": 2}], "unreachable": ["west"]})

    reply = await (await started({"lib": lib})).client().script("call_all('lib_read0', {'id': 'a'})")

    assert reply.failed and "left items out" in reply.texts[0]
