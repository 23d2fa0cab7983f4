import httpx2
import pytest

from rushlight.gateway.outbound.http_policy import HttpPolicy, proxy_for
from rushlight.gateway.outbound.httpx_client import new_client
from support.api import Api


@pytest.fixture
def proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with Api() as proxy:
        yield proxy


@pytest.mark.parametrize("form", ["http://{}", "socks5://{}", "nonsense://[{}"])
async def test_loopback_is_reached_directly_whatever_the_variables_say(api, proxy, monkeypatch, form):
    for name in ("HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, form.format(proxy.url.removeprefix("http://")))
    monkeypatch.setenv("NO_PROXY", "::1/128,[::1]")

    async with new_client(HttpPolicy()) as client:
        await client.get(api.url)

    assert (len(api.requests), proxy.requests) == (1, [])


@pytest.mark.parametrize("host", ["LOCALHOST.", "api.localhost", "127.1", "[::1]", "[::ffff:127.0.0.1]"])
def test_no_spelling_of_loopback_has_a_proxy(proxy, monkeypatch, host):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert proxy_for(f"http://{host}:8000") is None


async def test_the_proxy_that_is_named_for_an_origin_gets_its_requests(api, proxy, monkeypatch):
    monkeypatch.setattr("rushlight.gateway.outbound.httpx_client.proxy_for", lambda url: proxy.url)
    async with new_client(HttpPolicy()) as client:
        await client.get(api.url)
    assert (api.requests, len(proxy.requests)) == ([], 1)


async def test_an_unusable_proxy_is_named_without_its_password(api, proxy, monkeypatch):
    unusable = proxy.url.replace("http://", "ftp://ana:sesame@")
    monkeypatch.setattr("rushlight.gateway.outbound.httpx_client.proxy_for", lambda url: unusable)
    async with new_client(HttpPolicy()) as client:
        with pytest.raises(httpx2.ProxyError, match=r"^the proxy variables name a proxy that is not http"):
            await client.get(api.url)
