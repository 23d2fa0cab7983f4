"""The manual stays in step with the code."""

import re
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from rushlight.catalogue.errors import ErrorCode
from rushlight.gateway import Gateway
from rushlight.gateway.cli.tree import rushlight
from rushlight.gateway.config.limits import Limits
from support.documents import write

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLES = {
    f"{path.stem}-{number}": example
    for path, text in PAGES.items()
    for number, example in enumerate(re.findall(r"```toml\n(.*?)```", text, re.S), 1)
}


def page(name):
    return PAGES[ROOT / "docs" / f"{name}.md"]


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_each_example_configuration_is_valid(example, tmp_path, monkeypatch):
    secret = "an-example-value-that-is-long-enough-for-a-key"
    for variable in re.findall(r"\$\{(\w+)\}", example):
        monkeypatch.setenv(variable, f"{secret}-{variable}")
    for name in re.findall(r"\$\{file:([^}]+)\}", example):
        write(tmp_path / name, secret)

    settings = Gateway(config=write(tmp_path / "rushlight.toml", example)).settings

    assert settings.sources.keys() == tomllib.loads(example).get("sources", {}).keys()


def test_every_limit_is_listed_with_its_default():
    for name, field in Limits.model_fields.items():
        default = "" if field.default is None else f"{field.default:,} "
        assert f"| `{name}` | {default}|" in page("configuration")


def test_every_error_code_is_listed():
    assert all(f"| `{code}` |" in page("tools") for code in get_args(ErrorCode))


@pytest.mark.parametrize("name", rushlight.commands)
def test_every_command_is_listed(name):
    assert re.search(rf"`{name}[ `]", page("commands"))


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)(\S+?)\)", PAGES[path])
    ):
        linked = (path.parent / target).resolve() if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", PAGES[linked], re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
