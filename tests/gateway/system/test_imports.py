import asyncio
import sys

from pydantic import BaseModel

from rushlight.gateway.system.imports import imported
from rushlight.gateway.system.sdk_import import defer_sdk_models
from support.documents import write


async def test_imports_off_the_loop_take_turns(tmp_path, monkeypatch):
    slow = "import time\ntime.sleep(0.1)\n"
    write(
        tmp_path / "knot_a.py", f"import knot_log\nknot_log.steps += ['in']\n{slow}knot_log.steps += ['out']"
    )
    write(tmp_path / "knot_b.py", (tmp_path / "knot_a.py").read_text())
    write(tmp_path / "knot_log.py", "steps = []")
    monkeypatch.syspath_prepend(tmp_path)

    await asyncio.gather(imported("knot_a"), imported("knot_b"))

    assert sys.modules["knot_log"].steps == ["in", "out", "in", "out"]


async def test_a_model_defined_during_an_import_is_built_as_usual(tmp_path, monkeypatch):
    write(tmp_path / "host_models.py", "import pydantic\nclass Order(pydantic.BaseModel):\n    id: int")
    monkeypatch.syspath_prepend(tmp_path)

    order = (await imported("host_models", first=defer_sdk_models)).Order

    assert order.__pydantic_complete__ and order.model_config == BaseModel.model_config == {}
