"""What can be checked of examples/deploy without Docker."""

import re
import shlex

import pytest
import yaml

from support.calling import result_of, value
from support.gateways import command, streaming
from support.http import post
from support.programs import ROOT

FOLDER = ROOT / "examples/deploy"
DOCKERFILE = (FOLDER / "Dockerfile").read_text().replace("\\\n", "")


def test_the_files_agree_with_each_other():
    services = yaml.safe_load((FOLDER / "compose.yaml").read_text())["services"]
    variables = set(re.findall(r"\$\{(\w+)\}", (FOLDER / "rushlight.toml").read_text()))

    for name in re.findall(r"server (\S+):8080", (FOLDER / "nginx.conf").read_text()):
        assert services[name]["environment"].keys() == variables
    for line in re.findall(r"^COPY (?!--)(.+) \S+$", DOCKERFILE, re.M):
        assert all((ROOT / path).exists() for path in line.split())


@pytest.mark.external
@pytest.mark.slow
def test_the_configuration_is_indexed_as_in_the_image_and_then_serves(monkeypatch, store):
    monkeypatch.chdir(FOLDER)
    for assignment in shlex.split(re.search(r"^RUN (.+) rushlight index$", DOCKERFILE, re.M)[1]):
        monkeypatch.setenv(*assignment.split("=", 1))
    monkeypatch.setenv("STORE_URL", store.url)
    assert "Indexed 2 operations" in command("index").stderr

    monkeypatch.setenv("TEAM_TOKEN", token := "t" * 32)
    search = {"name": "search_tools", "arguments": {"query": "list orders"}}
    with streaming() as server:
        assert post(server.url, "tools/call", search).status_code == 401
        assert "shop_listOrders" in str(value(result_of(post(server.url, "tools/call", search, token=token))))
