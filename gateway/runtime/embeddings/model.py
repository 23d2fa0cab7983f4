"""A sentence model in ONNX."""

import math
from functools import lru_cache

import numpy as np
import tokenizers

from rushlight.catalogue.index.vectors import Vector
from rushlight.gateway.runtime.embeddings.model_files import ModelError, ModelFiles
from rushlight.gateway.runtime.embeddings.session import open_session
from rushlight.gateway.system.cache import Cache

_MAX_TOKENS = 96
_ZEROS, _ONES = np.zeros((1, _MAX_TOKENS), np.int64), np.ones((1, _MAX_TOKENS), np.int64)


class SentenceModel:
    """Safe to use from several threads. Raises `ModelError`."""

    def __init__(self, files: ModelFiles, cache: Cache) -> None:
        self.name = files.digest
        self.embed = lru_cache(256)(self.embed_once)  # A query comes again with each of its pages.
        self.is_word = lru_cache(4_096)(self._is_word)
        try:
            tokenizer = tokenizers.Tokenizer.from_file(files.tokenizer)
            tokenizer.padding = None
            tokenizer.truncation = tokenizers.Truncation(_MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
            del tokenizer  # The session can use its memory.
            self._session = open_session(files, cache)
            self._inputs = [given.name for given in self._session.get_inputs()]
            self.embed_once("a first run finds what is wrong")
        except Exception as error:  # Neither library has a base class of its own.
            raise ModelError(f"cannot run {files.weights}: {str(error)[:300]}") from None

    def embed_once(self, text: str) -> Vector:
        """One text at a time: a quantised model's output depends on the rest of its batch."""
        ids = np.array([self._tokenizer.encode(text.encode(errors="replace").decode()).ids], np.int64)
        tokens = np.s_[:, : ids.size]
        feed = {"input_ids": ids, "attention_mask": _ONES[tokens], "token_type_ids": _ZEROS[tokens]}
        output = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        pooled = np.add.reduce(output) / len(output) if output.ndim == 2 else output
        vector: Vector = (pooled / (math.sqrt(np.add.reduce(pooled * pooled)) or 1)).astype(
            np.float32, copy=False
        )
        return vector

    def _is_word(self, word: str) -> bool:
        """Whether the model has one token for it, or for its singular."""
        return any(
            len(self._tokenizer.encode(form, add_special_tokens=False).ids) == 1
            for form in (word, word.removesuffix("s"))
        )
