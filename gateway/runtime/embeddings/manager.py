"""Keeps ranking as good as it can be for the catalogue being served, without ever holding that up."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from rushlight.catalogue.catalogue import Catalogue
from rushlight.catalogue.index.vectors import SemanticIndex
from rushlight.gateway.runtime.embeddings.indexer import Advance, Indexer

logger = logging.getLogger("rushlight")

_FIRST_DELAY_SECONDS = 1.5  # Loading the model holds the interpreter, and a client's first requests come now.
_GRACE_SECONDS = 1.0  # A small edit is embedded before it is served, so that cursors keep their ranker.
_RETRY_SECONDS = 600

Effort = Literal["none", "cached", "background"]
"""Whether to use no vectors, only those that are at hand, or also to make the missing ones."""


class EmbeddingManager:
    """`ready` is called when vectors that were made in the background can be used."""

    def __init__(self, cache_folder: Path, ready: Callable[[Catalogue, SemanticIndex], None]) -> None:
        self.problem: str | None = None
        """Why the model cannot be used."""
        self._cache_folder, self._ready = cache_folder, ready
        self._indexer: Indexer | None = None
        self._task: asyncio.Task[SemanticIndex | None] | None = None
        self._was_ready = False

    async def prepare(
        self, catalogue: Catalogue, model: str | Path | None, effort: Effort
    ) -> SemanticIndex | None:
        self.stop()
        if model is None or self._indexer is None or self._indexer.model != model:
            self._indexer = Indexer(model, self._cache_folder) if model else None
            self.problem, self._was_ready = None, False
        if self._indexer is None or effort == "none":
            return None
        semantic = await self._indexer.at_hand(catalogue)
        if semantic is None and effort == "background" and len(catalogue):
            task = self._task = asyncio.create_task(self._work(self._indexer, catalogue))
            if self._was_ready and (await asyncio.wait([task], timeout=_GRACE_SECONDS))[0]:
                semantic = None if task.cancelled() else task.result()
        self._was_ready = semantic is not None
        return semantic

    async def complete(self, catalogue: Catalogue, threads: int, advance: Advance) -> None:
        """Do the work now. Raises `ModelError`."""
        self.stop()
        if self._indexer and (semantic := await self._indexer.complete(catalogue, threads, advance)):
            self._ready(catalogue, semantic)

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _work(self, indexer: Indexer, catalogue: Catalogue) -> SemanticIndex | None:
        await asyncio.sleep(0 if self._was_ready else _FIRST_DELAY_SECONDS)
        while True:
            try:
                semantic = await indexer.complete(catalogue)
                break
            except Exception as error:  # Besides `ModelError`, a runtime that cannot be imported, say.
                if self.problem is None:
                    logger.warning("Search ranks by keywords only: %s", error)
                self.problem = str(error)
            await asyncio.sleep(_RETRY_SECONDS)
        if semantic:
            logger.debug("Search ranks by keywords and meaning")
            self.problem, self._was_ready = None, True
            self._ready(catalogue, semantic)
        return semantic
