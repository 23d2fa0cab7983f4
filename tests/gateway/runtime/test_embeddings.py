"""The sentence model: fetching it, caching its vectors, and doing without."""

import json
import os
import shutil
import urllib.request

import numpy as np
import pytest

from rushlight.catalogue.index.vectors import Vectors, quantised
from rushlight.gateway import ConfigError, Gateway
from rushlight.gateway.config.settings import DEFAULT_MODEL
from rushlight.gateway.runtime.embeddings.model import SentenceModel
from support.documents import library, write
from support.gateways import command, eventually, streaming
from support.model import indexed, model_files

HYBRID = {"model": DEFAULT_MODEL}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSHLIGHT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("RUSHLIGHT_MODEL")
    return tmp_path / "cache"


@pytest.fixture
def small(tmp_path):
    return {"openapi": str(write(tmp_path / "lib.json", library(30))), "base_url": "http://127.0.0.1:9"}


@pytest.fixture
def embedded(monkeypatch):
    texts, embed = [], SentenceModel.embed_once

    def record(self, text):
        texts.extend([text] if ": " in text else [])
        return embed(self, text)

    monkeypatch.setattr(SentenceModel, "embed_once", record)
    return texts


def ranker(gateway):
    return gateway.snapshot.rankers[0].kind


@pytest.mark.slow
async def test_a_warm_start_is_hybrid_at_once_and_embeds_nothing(started, small, embedded):
    await indexed(started, {"lib": small})
    assert len(embedded) == 30

    assert ranker(await started({"lib": small})) == "hybrid" and len(embedded) == 30


@pytest.mark.parametrize(("both_modes", "kind"), [(False, "keywords"), (True, "hybrid")])
async def test_direct_mode_alone_does_not_load_the_model(started, small, both_modes, kind):
    await indexed(started, {"lib": small})

    assert ranker(await started({"lib": small}, mode="direct", http={"both_modes": both_modes})) == kind


@pytest.mark.slow
@pytest.mark.parametrize("restart", [True, False])
async def test_only_a_changed_operation_is_embedded_again(started, small, tmp_path, embedded, restart):
    gateway = await indexed(started, {"lib": small})
    content = library(30)
    content["paths"]["/records4/{id}"]["get"]["summary"] = "Dust the globes"
    write(tmp_path / "lib.json", content)

    if restart:
        await indexed(started, {"lib": small})
    else:
        await gateway.reload()
        await gateway.runtime.embeddings.complete(gateway.snapshot.catalogue, 1, int)

    assert embedded[30:] == ["read 4: Dust the globes"]


async def test_a_chain_of_pages_keeps_the_ranker_that_it_began_with(started, small):
    model_files()
    gateway = await started({"lib": small})
    client = gateway.client()
    whole = (await client.search("book room", 10)).json["tools"]
    first = (await client.search("book room")).json

    await gateway.runtime.embeddings.complete(gateway.snapshot.catalogue, 1, int)

    assert first["tools"] + (await client.search(cursor=first["next_cursor"])).json["tools"] == whole


@pytest.mark.slow
async def test_damaged_vectors_are_built_again(started, small, cache):
    before = (await (await indexed(started, {"lib": small})).client().search("borrow")).json["tools"]
    for path in (cache / "vectors").iterdir():
        path.write_bytes(path.read_bytes()[:-7])

    assert ranker(await started({"lib": small})) == "keywords"
    assert (await (await indexed(started, {"lib": small})).client().search("borrow")).json["tools"] == before


async def test_a_cache_that_cannot_be_written_costs_only_speed(started, small, cache):
    cache.write_text("not a folder")

    assert ranker(await indexed(started, {"lib": small})) == "hybrid"


async def test_a_model_is_read_from_a_folder(started, small, tmp_path):
    (tmp_path / "model").mkdir()
    shutil.copy(model_files().weights, tmp_path / "model/model.onnx")
    shutil.copy(model_files().tokenizer, tmp_path / "model/tokenizer.json")

    assert ranker(await indexed(started, {"lib": small}, search={"model": tmp_path / "model"})) == "hybrid"


def test_a_model_that_is_neither_a_folder_nor_a_name_is_refused():
    with pytest.raises(ConfigError, match=r"search\.model: there is no folder"):
        Gateway(search={"model": "./nowhere/at/all"})


@pytest.mark.slow
def test_a_model_that_fails_its_checksum_is_not_used(small, tmp_path, monkeypatch):
    repository = model_files().tokenizer.partition("/snapshots/")[0]
    copy = shutil.copytree(repository, tmp_path / "hub" / os.path.basename(repository), symlinks=True)
    with next(copy.glob("snapshots/*/tokenizer.json")).open("a") as tokenizer:
        tokenizer.write(" ")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))

    done = command("index", small["openapi"])

    assert done.returncode == 1 and "does not match its checksum" in done.stderr


def readiness(server):
    with urllib.request.urlopen(f"{server.root}/readyz") as response:
        return json.load(response)


@pytest.mark.slow
def test_a_server_turns_hybrid_in_the_background(small):
    model_files()
    with streaming(small["openapi"], "--base-url", small["base_url"]) as server:
        assert eventually(lambda: readiness(server)["ranker"] == "hybrid")

    assert "keywords and meaning" in command("check", small["openapi"]).stdout


@pytest.mark.slow
def test_offline_it_stays_on_keywords_and_says_so(small, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with streaming(small["openapi"], "--base-url", small["base_url"]) as server:
        eventually(lambda: any("keywords only: cannot fetch" in line for line in server.log.seen))

        assert readiness(server) == {"ready": True, "ranker": "keywords"}


@pytest.mark.slow
def test_eval_scores_lists_misses_and_enforces_a_floor(small, tmp_path):
    model_files()
    rows = [
        {"query": "lib_read0", "relevant": ["lib_read0"]},
        {"query": "DELETE /records1/{id}", "relevant": ["lib DELETE /records1/{id}"]},
        {"query": "remove a book", "relevant": ["lib_gone"]},
        {"query": "nothing serves this", "relevant": []},
    ]
    queries = write(tmp_path / "q.jsonl", "\ufeff" + "\r\n".join(map(json.dumps, rows)))

    found = json.loads(command("eval", queries, small["openapi"], "--json").stdout)
    strict = command("eval", small["openapi"], queries, "--min-hit1", 70)

    assert (found["ranker"], found["queries"], found["hit@1"], found["mrr"]) == ("hybrid", 3, 66.7, 0.667)
    assert [miss["query"] for miss in found["misses"]] == ["remove a book"]
    assert strict.returncode == 1 and "below 70" in strict.stderr and "lib_gone names no" in strict.stdout
    assert "line 2" in command("eval", write(queries, "\n{"), small["openapi"]).stderr


def test_rough_cosines_are_near_the_exact_ones():
    rows = np.random.default_rng(1).normal(size=(500, 384)).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    vectors = Vectors(quantised(rows))

    assert np.abs(vectors.cosines(rows[0], np.arange(500)) - rows @ rows[0]).max() < 0.01
    assert np.abs(vectors.rough_cosines(rows[0]) - rows @ rows[0]).mean() < 0.07
