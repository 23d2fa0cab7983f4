"""Finds a model's two files: in a folder, or on the Hugging Face hub."""

import hashlib
import os
from importlib.util import find_spec
from pathlib import Path

import msgspec

from rushlight.gateway.config.settings import DEFAULT_MODEL
from rushlight.gateway.system.cache import Cache, cache_key
from rushlight.gateway.system.file_version import FileVersion, file_version

_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_DIGESTS = (
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
)
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"


class ModelError(Exception):
    """The model cannot be had. The message is for the operator."""


class ModelFiles(msgspec.Struct, frozen=True, array_like=True):
    """Two paths, a digest of both files' contents, and the versions that they had when it was taken."""

    weights: str
    tokenizer: str
    digest: str
    versions: list[FileVersion]


def remembered(model: str | Path, cache: Cache) -> ModelFiles | None:
    """What `fetched` last gave, if it is unchanged. This imports no hub client and hashes nothing."""
    if (stored := cache.read(cache_key(str(model), _DEFAULT_REVISION))) is None:
        return None
    try:
        files = msgspec.msgpack.decode(stored[0], type=ModelFiles)
        return files if files.versions == _versions(files.weights, files.tokenizer) else None
    except (OSError, msgspec.DecodeError):
        return None


def fetched(model: str | Path, cache: Cache) -> ModelFiles:
    """Downloads what the hub's cache lacks, and verifies it. Raises `ModelError`."""
    if find_spec("onnxruntime") is None:
        raise ModelError("onnxruntime is not installed, as it has no build for this Python or system")
    try:
        paths = _in_folder(model) if isinstance(model, Path) else _from_hub(model)
        versions, digests = _versions(*paths), tuple(map(_sha256, paths))
    except OSError as error:
        raise ModelError(f"cannot read {error.filename}: {error.strerror}") from None
    for path, digest, pinned in zip(paths, digests, _DEFAULT_DIGESTS, strict=True):
        # The hub names each large file for its SHA-256.
        expected = pinned if model == DEFAULT_MODEL else os.path.basename(os.path.realpath(path))
        if isinstance(model, str) and len(expected) == len(digest) and digest != expected:
            raise ModelError(f"{os.path.realpath(path)} does not match its checksum; delete it")
    files = ModelFiles(*paths, cache_key(digests), versions)
    cache.write(cache_key(str(model), _DEFAULT_REVISION), msgspec.msgpack.encode(files))
    return files


def _in_folder(folder: Path) -> tuple[str, str]:
    for name in _WEIGHTS:
        if (folder / name).is_file():
            return str(folder / name), str(folder / _TOKENIZER)
    raise ModelError(f"{folder} has no model.onnx or onnx/model.onnx")


def _from_hub(model: str) -> tuple[str, str]:
    from huggingface_hub import hf_hub_download

    revision = _DEFAULT_REVISION if model == DEFAULT_MODEL else None
    failure: Exception | None = None
    for local in (True, False):
        for name in _WEIGHTS[:1] if revision else _WEIGHTS[::2]:
            try:
                weights, tokenizer = (
                    hf_hub_download(model, file, revision=revision, local_files_only=local)
                    for file in (name, _TOKENIZER)
                )
            except Exception as error:  # The client raises its own errors, and those of its transports.
                failure = error
            else:
                return weights, tokenizer
    raise ModelError(f"cannot fetch an ONNX model and a tokenizer from {model} ({type(failure).__name__})")


def _sha256(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _versions(*paths: str) -> list[FileVersion]:
    return [file_version(os.stat(path)) for path in paths]
