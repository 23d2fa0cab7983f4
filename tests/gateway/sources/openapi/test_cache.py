import os
import random
import shutil
import stat
import subprocess
import sys
import time

import pytest

from rushlight.gateway.sources.openapi.document import compiled, worker_start
from rushlight.gateway.sources.openapi.document.blocks import BLOCK_BYTES, Blocks, compress
from rushlight.gateway.sources.openapi.document.pool import POOL
from rushlight.gateway.system.cache import HELD_BYTES, MAX_OPEN_FILES, UNUSED_SECONDS, Cache, CachedBytes
from support.documents import library, write
from support.gateways import RUSHLIGHT, command, eventually, raw_stdio

LARGE = random.Random(1).randbytes(HELD_BYTES + 1)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and resource limits")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSHLIGHT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def cache(folder):
    return Cache(folder / "part")


@pytest.fixture
def compilations(monkeypatch, folder):
    """The sources that were really compiled, in order."""
    names, compile_job = [], POOL.compile

    def counted(job, weight):
        names.append(job.source)
        return compile_job(job, weight)

    monkeypatch.setattr(POOL, "compile", counted)
    return names


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.name != "pruned"]


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


async def works(gateway):
    return not (await gateway.client().call("lib_read298", {"id": "7"})).failed


@pytest.mark.parametrize("body", [b"0123456789", LARGE], ids=["held", "on disk"])
def test_a_body_outlives_its_file(cache, body):
    cache.write("key", b"head", body)
    head, stored = cache.read("key")
    cache.write("key", b"other", b"other")
    shutil.rmtree(cache.folder)

    assert (head, stored.read(), stored.read(3, 4)) == (b"head", body, body[3:7])


def test_more_large_bodies_than_descriptors_stay_readable(cache):
    cache.write("key", b"", LARGE)
    bodies = [cache.read("key")[1] for _ in range(MAX_OPEN_FILES + 5)]

    assert {body.read(9, 9) for body in bodies} == {LARGE[9:18]}


def test_any_slice_of_compressed_blocks_is_exact():
    chance = random.Random(2)
    data = chance.randbytes(3 * BLOCK_BYTES)
    packed, bounds = compress(data)
    blocks = Blocks(CachedBytes(packed), bounds)
    edges = [
        0,
        1,
        BLOCK_BYTES - 1,
        BLOCK_BYTES,
        BLOCK_BYTES + 1,
        len(data),
        *chance.sample(range(len(data)), 9),
    ]

    for start, end in ((a, b) for a in edges for b in edges if a < b):
        assert blocks.read(start, end - start) == data[start:end]


def test_every_changed_byte_and_every_truncation_is_noticed(cache):
    cache.write("key", b"head", b"body")
    path = cache.folder / "key"
    whole = path.read_bytes()

    for place in range(len(whole)):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            assert cache.read("key") is None


@posix
def test_a_file_that_others_could_have_written_is_ignored(cache):
    cache.write("key", b"head")
    (cache.folder / "key").chmod(0o666)

    assert cache.read("key") is None


def test_pruning_drops_the_unused_the_abandoned_and_then_the_oldest(cache):
    ages = {"new": 0, "old": 100, "older": 200, "unused": UNUSED_SECONDS + 1, "key.0.partial": 7_200}
    for name, seconds in ages.items():
        cache.write(name, bytes(1_000))
        age(cache.folder / name, seconds)

    cache.prune()
    assert {path.name for path in entries(cache.folder)} == {"new", "old", "older"}
    cache.prune(max_bytes=2_500)
    assert {path.name for path in entries(cache.folder)} == {"new", "old"}


def test_a_write_prunes_when_that_is_due_and_spares_what_was_read(cache):
    cache.write("read", b"")
    cache.write("unread", b"")
    for path in cache.folder.iterdir():
        age(path, UNUSED_SECONDS + 1)

    cache.read("read")
    cache.write("new", b"")

    assert {path.name for path in entries(cache.folder)} == {"read", "new"}


async def test_a_warm_start_compiles_nothing_even_after_a_touch(started, lib, compilations):
    await started({"lib": lib})
    assert await works(await started({"lib": lib}))
    os.utime(lib["openapi"])
    assert await works(await started({"lib": lib | {"headers": {"X-Key": "another"}}}))

    assert compilations == ["lib"]


async def test_an_edit_that_keeps_the_size_and_date_is_noticed(started, tmp_path, compilations):
    item = write(tmp_path / "item.json", {"get": {"operationId": "old"}})
    table = {"openapi": str(write(tmp_path / "a.json", library(0) | {"paths": {"/": {"$ref": "item.json"}}}))}
    await started({"a": table})
    before = item.stat()
    write(item, {"get": {"operationId": "new"}})
    os.utime(item, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert list((await started({"a": table})).snapshot.catalogue.places) == ["a_new"]


async def test_other_curation_is_not_served_from_the_same_entry(started, lib, folder):
    await started({"lib": lib})

    assert len((await started({"lib": lib | {"exclude": "remove*"}})).snapshot.catalogue) == 150


@pytest.mark.parametrize("fault", ["truncated", "foreign", "old"])
async def test_a_bad_entry_is_rebuilt_silently(
    started, lib, folder, compilations, caplog, monkeypatch, fault
):
    await started({"lib": lib})
    [entry] = entries(folder)
    if fault == "truncated":
        entry.write_bytes(entry.read_bytes()[:-1])
    elif fault == "foreign":
        Cache(entry.parent).write(entry.name, b"\x93\x01\x02\x03")
    else:
        monkeypatch.setattr(compiled, "FORMAT", compiled.FORMAT + 1)

    assert await works(await started({"lib": lib}))
    assert await works(await started({"lib": lib}))
    assert compilations == ["lib", "lib"]
    assert not caplog.records


async def test_the_cache_may_be_deleted_under_a_running_gateway(started, lib, folder):
    gateway = await started({"lib": lib})
    shutil.rmtree(folder)

    assert await works(gateway)


@posix
async def test_the_cache_is_private_and_holds_no_credentials(started, api, folder):
    api.answer(library(2))
    url = api.url.replace("//", "//me:hunter2-login@") + "/a.json?key=hunter2-query"
    secrets = {"document_headers": {"X-Key": "hunter2-header"}, "auth": {"bearer": "hunter2-token"}}
    await started({"a": {"openapi": url, "base_url": api.url, **secrets}})

    assert len(entries(folder)) == 2
    assert not [path for path in entries(folder) if b"hunter2" in path.read_bytes()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.rglob("*"))} == {0o700, 0o600}


async def test_a_cache_that_cannot_be_written_only_costs_speed(started, lib, folder, caplog):
    folder.write_text("Permissions would not stop a test that runs as root, but a file in the way does.")

    assert await works(await started({"lib": lib}))
    assert not caplog.records


@pytest.mark.slow
@posix
def test_a_full_disk_only_costs_speed(tmp_path, api, folder):
    import resource

    path = write(tmp_path / "lib.json", library(2_000))  # Large enough for a worker process.
    done = command(
        *("call", path, "--base-url", api.url, "lib_read1998", '{"id":"7"}'),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, 1_000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )

    assert (done.returncode, api.last.target) == (0, "/records1998/7")
    assert entries(folder) == []


def test_a_reader_never_sees_half_of_another_process_s_write(cache):
    writer = (
        "import sys, pathlib; from rushlight.gateway.system.cache import Cache\n"
        "cache, mark = Cache(pathlib.Path(sys.argv[1])), sys.argv[2].encode()\n"
        "sys.exit(not all(cache.write('key', mark, mark * 200_000) for _ in range(100)))"
    )
    cache.write("key", b"a", b"a" * 200_000)
    writers = [subprocess.Popen([sys.executable, "-c", writer, cache.folder, mark]) for mark in "bc"]
    while any(process.poll() is None for process in writers):
        head, body = cache.read("key")
        assert body.read() == head * 200_000

    assert [process.wait() for process in writers] == [0, 0]


@pytest.mark.slow
def test_gateways_may_fill_one_cache_at_once(lib, folder):
    check = [*RUSHLIGHT, "check", "--strict", lib["openapi"], "--base-url", lib["base_url"]]
    processes = [subprocess.Popen(check, stdout=subprocess.DEVNULL) for _ in range(3)]

    assert [process.wait(60) for process in processes] == [0, 0, 0]
    assert len(entries(folder)) == 1


@pytest.mark.slow
def test_a_worker_started_early_compiles_and_an_unneeded_one_goes(tmp_path, monkeypatch):
    monkeypatch.setattr(worker_start, "cores", lambda: 2)
    monkeypatch.setattr(worker_start, "_SPARE_SECONDS", 0)
    path = write(tmp_path / "large.json", library(2_000))
    started, spawn = [], worker_start._spawn
    monkeypatch.setattr(worker_start, "_spawn", lambda: started.append(spawn()) or started[-1])

    worker_start.start_early([str(path)])

    assert eventually(lambda: started[0].returncode is not None)
    with raw_stdio(path, "--base-url", "http://127.0.0.1:9") as session:
        assert "2000 tools" in session.opening["result"]["instructions"]
