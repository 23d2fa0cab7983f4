import asyncio
import threading

import grpc
import pytest
import trustme
from grpc import StatusCode
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from rushlight.gateway import ConfigError, Gateway
from rushlight.policies.caller import Caller
from support.gateways import WAIT_SECONDS

UNARY = {"s_Shop_Read", "s_Shop_Put", "s_Shop_Write", "s_Shop_Count"}


async def names(gateway):
    return {hit["name"] for hit in (await gateway.client().search(limit=20)).json["tools"]}


async def test_grpcios_health_service_by_reflection(started):
    server = grpc.aio.server()
    health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), server)
    reflection.enable_server_reflection([health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    try:
        client = (await started({"h": {"grpc": f"127.0.0.1:{port}", "tls": False}})).client()

        assert (await client.call("h_Health_Check")).json == {"status": "SERVING"}
        assert (await client.call("h_Health_Check", {"service": "x"})).json["error"]["status"] == "NOT_FOUND"
    finally:
        await server.stop(0)


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
async def test_either_version_of_reflection_is_enough(started, serve, version):
    gateway = await started({"s": serve(versions=[version]).table})
    loaded = gateway.runtime.sources.states["s"].serving[1]
    priced = {"prices": {"1": {"minorUnits": "2"}}}

    assert await names(gateway) == UNARY
    assert {each.origin for each in loaded.skipped} == {
        "shop.Shop/Watch",
        "shop.Shop/Feed",
        "shop.Undescribed",
    }
    assert (await gateway.client().call("s_Shop_Read", priced)).json == priced
    assert await gateway.runtime.sources.states["s"].source.load() is loaded


async def test_a_server_without_reflection_says_what_to_do(started, serve):
    gateway = await started({"s": serve(versions=[]).table})

    assert "descriptor set" in gateway.runtime.sources.states["s"].error


async def test_statuses_are_retryable_only_where_repeating_is_safe(client, shop, item):
    shop.answer = lambda request, context: context.abort(StatusCode[item.FromString(request).name], "why")
    passing = {"UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "ABORTED"}
    passing |= {"UNKNOWN", "INTERNAL", "DATA_LOSS", "CANCELLED"}

    for status in StatusCode.__members__.keys() - {"OK"}:
        for method in ("Read", "Put", "Write"):
            error = (await client.call(f"s_Shop_{method}", {"name": status})).json["error"]

            assert (error["code"], error["status"]) == ("upstream_error", status)
            assert error["message"].startswith(f"{status}: why")
            assert error["retryable"] == (status in passing and method == "Read")
            assert ("was sent" in error["message"]) == (status in passing and method != "Read")


async def test_metadata_names_the_caller_and_secrets_are_masked(started, shop, item):
    table = {"metadata": {"Authorization": 'Bearer open"sesame'}, "caller_headers": {"X-User": "{subject}"}}
    client = (await started({"s": shop.table | table})).client(Caller("test", "zoë"))

    shop.answer = lambda request, context: item(name='got open"sesame').SerializeToString()
    assert (await client.call("s_Shop_Read")).json == {"name": "got [secret]"}
    shop.answer = lambda request, context: context.abort(StatusCode.UNAUTHENTICATED, 'bad open"sesame')
    assert "sesame" not in (await client.call("s_Shop_Read")).texts[0]
    assert shop.metadata[0]["authorization"] == 'Bearer open"sesame'
    assert shop.metadata[0]["x-user"] == "zo%C3%AB"


@pytest.mark.slow
@pytest.mark.parametrize("cancel", [False, True])
async def test_the_deadline_and_cancellation_reach_the_server(started, shop, cancel):
    began, ended, left = threading.Event(), threading.Event(), []

    def linger(request, context):
        left.append(context.time_remaining())
        context.add_callback(ended.set)
        began.set()
        ended.wait(WAIT_SECONDS)
        return request

    shop.answer = linger
    seconds = 600 if cancel else 0.5
    client = (await started({"s": shop.table | {"timeout_seconds": seconds}})).client()
    call = asyncio.create_task(client.call("s_Shop_Write"))
    assert await asyncio.to_thread(began.wait, WAIT_SECONDS)
    if cancel:
        call.cancel()
    else:
        assert (await call).code == "timeout"

    assert await asyncio.to_thread(ended.wait, WAIT_SECONDS) and left[0] < seconds * 1.1


async def test_a_response_past_the_limit_is_too_large(started, shop, item):
    shop.answer = lambda request, context: item(name="x" * 200_000).SerializeToString()
    client = (await started({"s": shop.table}, limits={"result_bytes": 100_000})).client()

    assert (await client.call("s_Shop_Read")).code == "too_large"


@pytest.mark.slow
async def test_a_server_that_is_down_costs_only_itself_and_joins_later(started, serve, descriptor_set):
    down, up = serve(), serve()
    down.stop()
    gateway = await started(
        {"s": down.table, "up": up.table, "f": down.table | {"descriptors": descriptor_set}}
    )
    error = (await gateway.client().call("f_Shop_Write")).json["error"]

    assert (error["code"], error["retryable"]) == ("unavailable", True)
    assert not (await gateway.client().call("up_Shop_Read")).failed
    assert "UNAVAILABLE" in gateway.runtime.sources.states["s"].error

    serve(address=down.address)
    async with asyncio.timeout(WAIT_SECONDS):
        while (await gateway.client().call("s_Shop_Read")).failed:
            await asyncio.sleep(0.05)


async def test_tls_is_the_default_and_both_sides_are_verified(started, serve, shop, tmp_path):
    authority = trustme.CA()
    theirs, ours = authority.issue_cert("shop.test"), authority.issue_cert("gateway.test")
    pair = theirs.private_key_pem.bytes(), theirs.cert_chain_pems[0].bytes()
    secure = serve(credentials=grpc.ssl_server_credentials([pair], authority.cert_pem.bytes(), True))
    pems = {
        "ca_file": authority.cert_pem,
        "client_certificate": ours.cert_chain_pems[0],
        "client_key": ours.private_key_pem,
    }
    for key, pem in pems.items():
        pem.write_to_path(tmp_path / key)
    good = {"grpc": secure.address, "server_name": "shop.test"} | {key: tmp_path / key for key in pems}

    gateway = await started(
        {
            "s": good,
            "untrusted": good | {"ca_file": None},
            "misnamed": good | {"server_name": None},
            "anonymous": good | {"client_certificate": None, "client_key": None},
            "plain": {"grpc": shop.address},
        }
    )

    assert await names(gateway) == UNARY
    assert (await gateway.client().call("s_Shop_Read", {"count": 1})).json == {"count": 1}
    assert "tls = false" in gateway.runtime.sources.states["plain"].error


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"grpc": "https://127.0.0.1:1"}, "host:port"),
        ({"grpc": "tools:binding"}, "grpc_binding"),
        ({"grpc_binding": "a:b"}, "exactly one"),
        ({"metadata": {"grpc-timeout": "1S"}}, "cannot be set"),
        ({"caller_headers": {"a!": "{subject}"}}, "metadata key"),
        ({"client_key": "key.pem"}, "go together"),
        ({"tls": False, "ca_file": "ca.pem"}, "over TLS"),
    ],
)
def test_a_wrong_setting_is_named(table, cause):
    with pytest.raises(ConfigError, match=cause):
        Gateway({"s": {"grpc": "127.0.0.1:1"} | table})


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"descriptors": __file__}, "not a descriptor set"),
        ({"descriptors": "absent.binpb"}, "cannot read"),
        ({"tls": True, "ca_file": __file__}, "not a PEM file"),
        ({"metadata": {"key": "two\nlines"}}, "metadata.key"),
    ],
)
async def test_a_wrong_file_or_value_is_named(started, shop, table, cause):
    assert cause in (await started({"s": shop.table | table})).runtime.sources.states["s"].error
