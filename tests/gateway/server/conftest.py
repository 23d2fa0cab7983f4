import pytest

from support.documents import library, write

FUNCTIONS = """
import asyncio, pathlib, subprocess, sys
from rushlight.gateway import Blob, Context, Registry

print("noise while importing")
registry = Registry()

@registry.operation
def shout() -> str:
    print("noise, never flushed", end="")
    subprocess.run([sys.executable, "-c", "print('noise from a child')"])
    return "done"

@registry.operation
async def wait(mark: str, context: Context) -> None:
    await context.progress(1, 2, "waiting")
    try:
        await asyncio.Event().wait()
    finally:
        pathlib.Path(mark).touch()

@registry.operation
async def count(context: Context) -> str:
    for step in (1, 2):
        await context.progress(step, 2)
    return "counted"

@registry.operation
async def mirror(file: Blob) -> Blob:
    return Blob(file.data[::-1], "text/html", file.name)
"""


@pytest.fixture
def config(tmp_path, api):
    """`lib` fronts `api`, and `own` is the functions above."""
    write(tmp_path / "lib.json", library(20))
    write(tmp_path / "own_functions.py", FUNCTIONS)
    text = f"""
        [sources.lib]
        openapi = "lib.json"
        base_url = "{api.url}"
        [sources.own]
        python = "own_functions:registry"
    """
    return write(tmp_path / "rushlight.toml", text)
