import asyncio
import importlib
import sys
import threading

import pytest

from rushlight.gateway.config.importable import Importable, import_object
from support.documents import write

TOOLS = """
import importlib.util, json
import twin_lib.deep.team
from rushlight.gateway import Registry
from twin_helpers import TEAM

registry = Registry()

@registry.operation
def who() -> list[str]:
    import twin_late
    from twin_lib.deep import relative
    named = importlib.import_module("twin_helpers")
    assert importlib.util.find_spec and json.dumps
    return [TEAM, twin_lib.deep.team.TEAM, twin_late.TEAM, relative.TEAM, named.TEAM]
"""


@pytest.fixture(autouse=True)
def forgetful(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "meta_path", sys.meta_path.copy())
    yield
    for name in [name for name in sys.modules if name.startswith("twin_")]:
        del sys.modules[name]


def team(folder, entry="twin_tools"):
    write(folder / f"{entry}.py", TOOLS)
    write(folder / "json.py", "raise SystemExit")
    write(folder / "twin_lib/deep/relative.py", "from .team import TEAM")
    for name in ("twin_helpers", "twin_late", "twin_lib/deep/team"):
        write(folder / f"{name}.py", f"TEAM = {folder.name!r}")
    write(folder / "source.toml", f'sources.{folder.name}.python = "{entry}:registry"')
    return folder


@pytest.mark.parametrize("entry", ["twin_tools", "twin_{}"], ids=["the same entry", "only the same siblings"])
async def test_each_folder_gets_its_own_modules(started, tmp_path, entry):
    for name in "abc":
        team(tmp_path / name, entry.format(name))
    write(tmp_path / "rushlight.toml", 'include = ["*/source.toml"]')
    client = (await started(config=tmp_path / "rushlight.toml")).client()

    for name in "cab":
        assert (await client.call(f"{name}_who")).json == [name] * 5


def test_a_program_shares_the_modules_that_it_imported_and_lends_them_to_no_other_folder(tmp_path):
    ours, theirs = team(tmp_path / "a"), team(tmp_path / "b")
    sys.path.insert(0, str(ours))
    tools = importlib.import_module("twin_tools")

    assert import_object("twin_tools:who", theirs)() == ["b"] * 5
    assert import_object("twin_tools:registry", ours) is tools.registry


async def test_the_loop_goes_on_during_an_import(tmp_path, monkeypatch):
    begun, go_on = threading.Event(), threading.Event()
    monkeypatch.setattr(sys, "twin_events", (begun, go_on), raising=False)
    write(tmp_path / "twin_slow.py", "import sys\na, b = sys.twin_events\na.set()\nreleased = b.wait(10)")

    importing = asyncio.create_task(Importable("twin_slow:released", tmp_path).resolved())
    await asyncio.to_thread(begun.wait, 10)
    go_on.set()

    assert await importing


@pytest.mark.parametrize(
    "line", ["signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))", "asyncio.get_event_loop()"]
)
async def test_a_module_that_needs_the_main_thread_is_imported_there(tmp_path, line):
    write(tmp_path / "twin_main.py", f"import asyncio, signal\n{line}\nanswer = 42")
    assert await Importable("twin_main:answer", tmp_path).resolved() == 42
