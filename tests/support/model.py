"""The real sentence model, for the tests that are about it."""

import functools
import tempfile
from pathlib import Path

import pytest

from rushlight.gateway.config.settings import DEFAULT_MODEL
from rushlight.gateway.runtime.embeddings.model_files import ModelError, fetched
from rushlight.gateway.system.cache import Cache


@functools.cache
def _files():
    with tempfile.TemporaryDirectory() as folder:
        try:
            return fetched(DEFAULT_MODEL, Cache(Path(folder)))
        except ModelError as error:
            return error


def model_files():
    if isinstance(files := _files(), ModelError):
        pytest.skip(f"needs the sentence model: {files}")
    return files


async def indexed(started, *args, **options):
    """A gateway from the `started` fixture, once its ranking is hybrid."""
    model_files()
    gateway = await started(*args, **{"search": {"model": DEFAULT_MODEL}} | options)
    await gateway.runtime.embeddings.complete(gateway.snapshot.catalogue, 1, int)
    assert gateway.snapshot.rankers[0].kind == "hybrid"
    return gateway
