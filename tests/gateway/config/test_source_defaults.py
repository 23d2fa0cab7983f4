import pytest

from rushlight.gateway import Gateway
from support.documents import write

SHOP = '[sources.shop]\nopenapi = "api.json"\n'


@pytest.fixture
def sources(tmp_path):
    def read(text):
        for name in ("ca.pem", "common.pem", "common.key", "own.pem"):
            write(tmp_path / name, "")
        write(tmp_path / "rushlight.toml", text)
        return Gateway(config=tmp_path / "rushlight.toml").settings.sources

    return read


def test_a_header_of_the_sources_own_replaces_the_default_in_any_case(sources):
    defaults = '[source_defaults]\nheaders = { X-Team = "all", X-Tenant = "common" }\n'

    headers = sources(defaults + SHOP + 'headers.x-tenant = "own"')["shop"].headers

    assert {name: value.reveal() for name, value in headers.items()} == {"X-Team": "all", "x-tenant": "own"}


def test_a_certificate_of_its_own_does_not_get_the_default_key(sources):
    defaults = '[source_defaults]\ntls = { ca = "ca.pem", certificate = "common.pem", key = "common.key" }\n'

    tls = sources(defaults + SHOP + 'tls.certificate = "own.pem"')["shop"].tls

    assert (tls.ca.name, tls.certificate.name, tls.key) == ("ca.pem", "own.pem", None)


def test_a_sign_in_of_its_own_replaces_the_default_one(sources):
    defaults = '[source_defaults]\nauth = { bearer = "common", api_key = "key" }\n'

    auth = sources(defaults + SHOP + 'auth.basic.username = "ana"')["shop"].auth

    assert (auth.bearer, auth.basic.username.reveal(), auth.api_key.reveal()) == (None, "ana", "key")


def test_a_default_path_is_beside_the_file_that_gives_it(sources, tmp_path):
    write(tmp_path / "team/shop.toml", SHOP)
    shop = sources('include = ["team/*.toml"]\nsource_defaults.tls.ca = "ca.pem"')["shop"]
    assert shop.tls.ca == tmp_path / "ca.pem"


def test_a_source_passes_over_defaults_that_are_for_another_transport(sources):
    found = sources(
        '[source_defaults]\nheaders.X-Team = "all"\ntls.ca = "ca.pem"\nenv.REGION = "north"\n'
        '[sources]\nlocal.mcp = ["server"]\nfar.mcp = "http://127.0.0.1/mcp"\nrpc.grpc = "127.0.0.1:1"'
    )

    assert (list(found["local"].env), found["local"].headers) == (["REGION"], {})
    assert (found["far"].env, list(found["far"].headers)) == ({}, ["X-Team"])
    assert found["rpc"].tls is True
