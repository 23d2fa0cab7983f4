"""Gives a catalogue its vectors: at once if they are at hand, or else by embedding what is missing."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rushlight.catalogue.catalogue import Catalogue
from rushlight.catalogue.index.vectors import Rows, SemanticIndex, Vectors, passage_vector, quantised
from rushlight.catalogue.source_index import SourceIndex
from rushlight.gateway.runtime.embeddings.model_files import ModelFiles, fetched, remembered
from rushlight.gateway.runtime.embeddings.vector_cache import VectorCache, passage_digest
from rushlight.gateway.sources.threads import Threads
from rushlight.gateway.system.cache import Cache

if TYPE_CHECKING:
    from rushlight.gateway.runtime.embeddings.model import SentenceModel

Advance = Callable[[int], object]
"""Is told of each batch of operations that is done."""

_BATCH = 64


class Indexer:
    """Serves one model, which it loads on first use. The slow work runs off the event loop."""

    def __init__(self, model: str | Path, cache_folder: Path) -> None:
        self.model = model
        self._models, self._vectors = Cache(cache_folder / "models"), Cache(cache_folder / "vectors")
        self._found: tuple[ModelFiles, VectorCache] | None = None
        self._running: SentenceModel | None = None

    async def at_hand(self, catalogue: Catalogue) -> SemanticIndex | None:
        """Downloads nothing and embeds nothing."""
        try:
            return await asyncio.to_thread(self._assembled, catalogue)
        except Exception:  # Keywords can serve. `complete` meets the same fault, and reports it.
            return None

    async def complete(
        self, catalogue: Catalogue, threads: int = 1, advance: Advance = int
    ) -> SemanticIndex | None:
        """None for an empty catalogue. Cancelling keeps what was done. Raises `ModelError`."""
        if self._found is None:
            # Exit would wait for one of the loop's threads, and a download can be slow.
            with closing(Threads()) as daemon:
                self._use(await daemon.run(lambda: fetched(self.model, self._models)))
        stop = threading.Event()
        try:
            await asyncio.to_thread(self._embed_all, catalogue, threads, advance, stop)
        finally:
            stop.set()
        return await asyncio.to_thread(self._assembled, catalogue)

    def _use(self, files: ModelFiles) -> None:
        self._found = files, VectorCache(self._vectors, files.digest)

    def _model(self, files: ModelFiles) -> "SentenceModel":
        from rushlight.gateway.runtime.embeddings.model import SentenceModel

        self._running = self._running or SentenceModel(files, self._models)
        return self._running

    def _assembled(self, catalogue: Catalogue) -> SemanticIndex | None:
        if self._found is None and (files := remembered(self.model, self._models)):
            self._use(files)
        if self._found is None or not len(catalogue):
            return None
        files, cache = self._found
        rows = cache.joined(_filled(catalogue))
        return None if rows is None else SemanticIndex(self._model(files), Vectors(rows))

    def _embed_all(self, catalogue: Catalogue, threads: int, advance: Advance, stop: threading.Event) -> None:
        assert self._found
        model, cache = self._model(self._found[0]), self._found[1]

        def embed(passage: str) -> Rows | None:
            return None if stop.is_set() else quantised(passage_vector(passage, model.embed_once))

        with ThreadPoolExecutor(threads, "rushlight-embed") as pool:
            for index in _filled(catalogue):
                if cache.find(index) is not None:
                    advance(len(index.operations))
                    continue
                passages = index.passages()
                digests, known = list(map(passage_digest, passages)), cache.earlier(index)
                for start in range(0, len(passages), _BATCH):
                    batch = range(start, min(start + _BATCH, len(passages)))
                    new = {digests[at]: passages[at] for at in batch if digests[at] not in known}
                    made = zip(new, pool.map(embed, new.values()), strict=True)
                    known.update((digest, row) for digest, row in made if row is not None)
                    if stop.is_set():
                        break
                    advance(len(batch))
                if done := [digest for digest in digests if digest in known]:
                    cache.put(index, done, np.array([known[digest] for digest in done]))
                if stop.is_set():
                    return


def _filled(catalogue: Catalogue) -> list[SourceIndex]:
    return [index for index in catalogue.indexes.values() if index.operations]
