"""The real sentence model, for the tests that are about it."""

import functools
import tempfile
from pathlib import Path

import pytest

from rushlight.gateway.cache import Cache
from rushlight.gateway.meaning.files import DEFAULT_MODEL, ModelError, fetched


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
    await gateway.meaning.complete(gateway.edition.catalogue, 1, int)
    assert gateway.edition.rankers[0].kind == "hybrid"
    return gateway
