import pytest

from support.servers import free_port

OPERATIONS = '''
import asyncio, hashlib, os
from pathlib import Path

from rushlight.gateway import Blob, Registry

registry = Registry()


@registry.operation(read_only=True)
def who() -> list:
    """Say which process answers."""
    return [os.getpid(), os.environ.get("RUSHLIGHT_WORKER")]


@registry.operation(read_only=True)
async def work(seconds: float) -> int:
    """Say which process took its time."""
    await asyncio.sleep(seconds)
    return os.getpid()


@registry.operation(read_only=True)
async def hold(path: str) -> str:
    """Say that it has begun by making a file, and wait until that is removed."""
    Path(path).touch()
    while Path(path).exists():
        await asyncio.sleep(0.02)
    return "released"


@registry.operation(read_only=True)
def numbers() -> list[int]:
    """Say many numbers."""
    return list(range(20_000))


@registry.operation(read_only=True)
def digest(file: Blob) -> str:
    """Say what a file hashes to."""
    return hashlib.sha256(file.data).hexdigest()


@registry.operation()
def append(path: str, line: str) -> None:
    """Add a line to a file."""
    with open(path, "a") as file:
        print(line, file=file)


@registry.operation()
def pay() -> str:
    """Pay the bill."""
    return "paid"
'''

CONFIG = """
sources.s.python = "replica_operations:registry"
cursors.keys = ["a-key-that-all-the-replicas-share"]
store = {{ url = "{store}", timeout_seconds = 20 }}
http = {{ public_url = "http://127.0.0.1:{port}/mcp", {http} }}
policy = {{ default = "allow", rules = [{{ effect = "confirm", operations = ["s_pay"] }}] }}
"""


@pytest.fixture
def public_port():
    return free_port()


@pytest.fixture
def configured(tmp_path, store, public_port):
    """Writes the configuration, with more keys for `[http]`, and gives the options that name it."""

    def write(http="shutdown_seconds = 30"):
        (tmp_path / "replica_operations.py").write_text(OPERATIONS)
        (tmp_path / "rushlight.toml").write_text(CONFIG.format(store=store.url, port=public_port, http=http))
        return "--config", tmp_path / "rushlight.toml"

    return write
