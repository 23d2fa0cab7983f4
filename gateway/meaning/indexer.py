"""Gives a catalogue its vectors: at once if they are at hand, or else by embedding what is missing."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rushlight.catalogue.registry import Catalogue
from rushlight.catalogue.section import Section
from rushlight.catalogue.vectors import Meaning, Rows, Vectors, passage_text, quantised
from rushlight.gateway.cache import Cache
from rushlight.gateway.meaning.files import ModelFiles, fetched, remembered
from rushlight.gateway.meaning.shelf import Shelf, passage_digest

if TYPE_CHECKING:
    from rushlight.gateway.meaning.model import SentenceModel

Advance = Callable[[int], object]
"""Is told of each batch of operations that is done."""

_BATCH = 64


class Indexer:
    def __init__(self, model: str | Path, cache_folder: Path) -> None:
        self.model = model
        self._models, self._vectors = Cache(cache_folder / "models"), Cache(cache_folder / "vectors")
        self._found: tuple[ModelFiles, Shelf] | None = None
        self._running: SentenceModel | None = None

    async def at_hand(self, catalogue: Catalogue) -> Meaning | None:
        """Downloads nothing and embeds nothing."""
        try:
            return await asyncio.to_thread(self._assembled, catalogue)
        except Exception:  # Keywords can serve. `complete` meets the same fault, and reports it.
            return None

    async def complete(
        self, catalogue: Catalogue, threads: int = 1, advance: Advance = int
    ) -> Meaning | None:
        """None for an empty catalogue. Cancelling keeps what was done. Raises `ModelError`."""
        if self._found is None:
            self._use(await _abandonable(lambda: fetched(self.model, self._models)))
        stop = threading.Event()
        try:
            await asyncio.to_thread(self._embed_all, catalogue, threads, advance, stop)
        finally:
            stop.set()
        return await asyncio.to_thread(self._assembled, catalogue)

    def _use(self, files: ModelFiles) -> None:
        self._found = files, Shelf(self._vectors, files.digest)

    def _model(self, files: ModelFiles) -> "SentenceModel":
        from rushlight.gateway.meaning.model import SentenceModel

        self._running = self._running or SentenceModel(files)
        return self._running

    def _assembled(self, catalogue: Catalogue) -> Meaning | None:
        if self._found is None and (files := remembered(self.model, self._models)):
            self._use(files)
        if self._found is None or not len(catalogue):
            return None
        files, shelf = self._found
        sections, parts = _filled(catalogue), []
        for section in sections:
            if (rows := shelf.find(section)) is None:
                return None
            parts.append(rows)
        vectors = Vectors(parts)
        shelf.hold_only(sections, vectors.rows)
        return Meaning(self._model(files), vectors)

    def _embed_all(self, catalogue: Catalogue, threads: int, advance: Advance, stop: threading.Event) -> None:
        assert self._found
        model, shelf = self._model(self._found[0]), self._found[1]

        def embed(passage: str) -> Rows | None:
            return None if stop.is_set() else quantised(model.embed_once(passage_text(passage)))

        with ThreadPoolExecutor(threads, "rushlight-embed") as pool:
            for section in _filled(catalogue):
                if shelf.find(section) is not None:
                    advance(len(section.operations))
                    continue
                passages = section.passages()
                digests, known = list(map(passage_digest, passages)), shelf.earlier(section)
                for start in range(0, len(passages), _BATCH):
                    batch = range(start, min(start + _BATCH, len(passages)))
                    new = {digests[at]: passages[at] for at in batch if digests[at] not in known}
                    made = zip(new, pool.map(embed, new.values()), strict=True)
                    known.update((digest, row) for digest, row in made if row is not None)
                    if stop.is_set():
                        break
                    advance(len(batch))
                if done := [digest for digest in digests if digest in known]:
                    shelf.put(section, done, np.array([known[digest] for digest in done]))
                if stop.is_set():
                    return


def _filled(catalogue: Catalogue) -> list[Section]:
    return [section for section in catalogue.sections.values() if section.operations]


async def _abandonable(work: Callable[[], ModelFiles]) -> ModelFiles:
    """On a thread that exit does not wait for, as it would for one of the loop's."""
    future: Future[ModelFiles] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    future.set_running_or_notify_cancel()
    threading.Thread(target=run, name="rushlight-download", daemon=True).start()
    return await asyncio.wrap_future(future)
