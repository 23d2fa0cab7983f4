import asyncio
import threading
from contextlib import suppress
from contextvars import ContextVar

import grpc
import pytest
from grpc import StatusCode
from grpc_health.v1 import health

from rushlight.gateway import GrpcBinding
from rushlight.policies.caller import Caller
from support.gateways import WAIT_SECONDS

ADA, BOB = Caller("test", "ada"), Caller("test", "bob")
USER = ContextVar("user", default=None)


class Servicer:
    def __init__(self, function):
        self.Write = function


class OnlyAda(grpc.ServerInterceptor):
    def intercept_service(self, continuation, details):
        if dict(details.invocation_metadata)["x-user"] == "ada":
            return continuation(details)
        return grpc.unary_unary_rpc_method_handler(
            lambda request, context: context.abort(StatusCode.PERMISSION_DENIED, f"no {details.method}")
        )


class AioOnlyAda(grpc.aio.ServerInterceptor):
    async def intercept_service(self, continuation, details):
        async def refuse(request, context):
            await context.abort(StatusCode.PERMISSION_DENIED, f"no {details.method}")

        if dict(details.invocation_metadata)["x-user"] == "ada":
            return await continuation(details)
        return grpc.unary_unary_rpc_method_handler(refuse)


@pytest.fixture
def bind(started, descriptor_set):
    async def bind(function, binding=None, **table):
        binding = binding or GrpcBinding()
        binding.add("shop.Shop/Write", Servicer(function))
        return await started({"s": {"grpc_binding": binding} | table})

    return bind


@pytest.mark.parametrize(
    ("interceptor", "is_async"), [(OnlyAda, False), (AioOnlyAda, False), (AioOnlyAda, True)]
)
async def test_the_services_own_interceptor_refuses_a_caller(bind, interceptor, is_async):
    served = []

    def write(request, context):
        served.append(context.caller)
        return request

    async def write_async(request, context):
        return write(request, context)

    function = write_async if is_async else write
    gateway = await bind(function, GrpcBinding([interceptor()]), caller_headers={"x-user": "{subject}"})

    assert (await gateway.client(ADA).call("s_Shop_Write", {"itemId": "7"})).json == {"itemId": "7"}
    error = (await gateway.client(BOB).call("s_Shop_Write")).json["error"]
    assert error["message"] == "PERMISSION_DENIED: no /shop.Shop/Write" and not error["retryable"]
    assert served == [ADA]


async def test_interceptors_run_in_order_and_the_caller_is_where_they_look(bind):
    seen = []

    class Noting(str):
        def intercept_service(self, continuation, details):
            seen.append((self, USER.get(), details.invocation_metadata[0].value))
            return continuation(details)

    def metadata(caller):
        USER.set(caller.subject)
        return {"Authorization": f"signed {caller.subject}"}

    def write(request, context):
        seen.append(context.peer_identities())
        return request

    binding = GrpcBinding(
        [Noting("outer"), Noting("inner")],
        metadata=metadata,
        auth_context=lambda caller: {"x509_common_name": [caller.subject.encode()]},
    )
    await (await bind(write, binding)).client(ADA).call("s_Shop_Write")

    assert seen == [("outer", "ada", "signed ada"), ("inner", "ada", "signed ada"), [b"ada"]]
    assert USER.get() is None


async def test_a_status_stands_however_it_was_set_and_a_crash_stays_private(bind):
    def write(request, context):
        if request.name == "set":
            return context.set_code(StatusCode.NOT_FOUND)
        if request.name == "caught":
            with suppress(Exception):
                context.abort(StatusCode.ABORTED, "stop")
            return request
        raise RuntimeError("private")

    client = (await bind(write)).client()

    assert (await client.call("s_Shop_Write", {"name": "set"})).json["error"]["status"] == "NOT_FOUND"
    assert (await client.call("s_Shop_Write", {"name": "caught"})).json["error"]["status"] == "ABORTED"
    crash = await client.call("s_Shop_Write")
    assert crash.code == "internal" and "private" not in crash.texts[0]


async def test_a_sync_method_learns_that_its_time_is_up(bind):
    seen, finished = [], threading.Event()

    def write(request, context):
        ended = threading.Event()
        seen.append(context.time_remaining() <= 0.3)
        if context.add_callback(ended.set):
            ended.wait(WAIT_SECONDS)
        seen.append(context.is_active())
        finished.set()

    assert (await (await bind(write, timeout_seconds=0.3)).client().call("s_Shop_Write")).code == "timeout"
    assert await asyncio.to_thread(finished.wait, WAIT_SECONDS) and seen == [True, False]


async def test_an_async_method_is_cancelled_with_its_call(bind):
    began, ended = asyncio.Event(), asyncio.Future()

    async def write(request, context):
        context.add_done_callback(ended.set_result)
        began.set()
        await asyncio.Future()

    call = asyncio.create_task((await bind(write)).client().call("s_Shop_Write"))
    await asyncio.wait_for(began.wait(), WAIT_SECONDS)
    call.cancel()

    assert (await asyncio.wait_for(ended, WAIT_SECONDS)).cancelled()


@pytest.mark.parametrize("servicer", [health.HealthServicer, health.aio.HealthServicer])
async def test_grpcios_health_servicers_can_be_bound(started, servicer):
    binding = GrpcBinding()
    binding.add("grpc.health.v1.Health.Check", servicer())
    client = (await started({"h": {"grpc_binding": binding}})).client()

    assert (await client.call("h_Health_Check")).json == {"status": "SERVING"}
    assert (await client.call("h_Health_Check", {"service": "x"})).json["error"]["status"] == "NOT_FOUND"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("shop.Shop/Watch", "streaming"),
        ("shop.Shop/Feed", "streaming"),
        ("shop.Shop/Wrote", "It has Read"),
        ("Shop/Write", "no known service"),
        ("shop.Shop/Read", "not a servicer instance"),
    ],
)
def test_what_cannot_be_bound_is_an_error(descriptor_set, name, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        GrpcBinding().add(name, Servicer(print))


def test_sync_and_aio_do_not_mix(descriptor_set):
    with pytest.raises(TypeError, match="all sync or all aio"):
        GrpcBinding([OnlyAda(), AioOnlyAda()])
    with pytest.raises(TypeError, match="needs aio interceptors"):
        GrpcBinding([OnlyAda()]).add("shop.Shop/Write", Servicer(asyncio.sleep))
