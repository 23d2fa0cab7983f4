"""Opens a model in ONNX Runtime, from an optimised copy that is mapped from the cache.

Weights inside a model's file are all read into memory, and twice over while it loads. Those in a file of
their own are mapped, so the rows of tokens that no text has used take no memory.
"""

import os
import platform
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import onnxruntime
from onnxruntime import GraphOptimizationLevel as Level
from onnxruntime import InferenceSession

from rushlight.gateway.runtime.embeddings.model_files import ModelFiles
from rushlight.gateway.system.cache import Cache, cache_key
from rushlight.gateway.system.file_version import file_version

_PROVIDERS = ["CPUExecutionProvider"]
_OPTIMISED = Level.ORT_ENABLE_EXTENDED  # The next level writes what only one kind of processor can run.


def open_session(files: ModelFiles, cache: Cache) -> InferenceSession:
    """Raises whatever the runtime does, if it cannot run the model's own file."""
    onnxruntime.disable_telemetry_events()
    with suppress(Exception):  # A cache that cannot be used only costs memory.
        return InferenceSession(_copy(files, cache), _options(Level.ORT_DISABLE_ALL), _PROVIDERS)
    return InferenceSession(files.weights, _options(_OPTIMISED), _PROVIDERS)


def _copy(files: ModelFiles, cache: Cache) -> Path:
    """Made afresh unless both of its files are as they were written."""
    key = cache_key(files.digest, onnxruntime.__version__, platform.machine())
    graph, weights = cache.folder / f"{key}.onnx", cache.folder / f"{key}.weights"

    def versions() -> bytes:
        return cache_key([file_version(os.stat(path)) for path in (graph, weights)]).encode()

    with suppress(FileNotFoundError):
        if (stored := cache.read(key)) and stored[0] == versions():
            return graph
    if not cache.write(key, b""):  # This also makes the folder, for this user alone.
        raise PermissionError(cache.folder)
    with TemporaryDirectory(dir=cache.folder) as scratch:
        _optimise(files.weights, Path(scratch, graph.name), weights.name)
        for path in (weights, graph):  # Replaced, not written over: another process may have them mapped.
            Path(scratch, path.name).chmod(0o600)
            _flush(Path(scratch, path.name))
            Path(scratch, path.name).replace(path)
    cache.write(key, versions())
    return graph


def _flush(path: Path) -> None:
    """Linux holds a file that was just written in pages of 2 MB, so each token used would map that much."""
    if hasattr(os, "posix_fadvise"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _optimise(original: str, graph: Path, weights_name: str) -> None:
    options = _options(_OPTIMISED)
    options.optimized_model_filepath = str(graph)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", weights_name)
    options.add_session_config_entry("session.disable_prepacking", "1")  # This session never runs.
    InferenceSession(original, options, _PROVIDERS)


def _options(level: Level) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Texts are too short to gain from more, and spare threads spin.
    options.graph_optimization_level = level
    options.enable_mem_pattern = False  # It would plan and keep a block for each length of text, to no gain.
    options.log_severity_level = 3
    return options
