"""The tokens that the configuration lists."""

import hmac
import os
import time
from collections import Counter

from rushlight.gateway.config.auth import USABLE_TOKEN, AuthSettings
from rushlight.policies.caller import Caller

REINDEX_SECONDS = 1  # How long a token that is new in its file can go unknown.


class StaticTokens:
    """Looked up by a keyed digest, so the time taken tells nothing of any token, nor of their number."""

    def __init__(self, settings: AuthSettings) -> None:
        self._settings = settings
        self._key = os.urandom(32)
        self._rotating = any(table.token.follows_files for table in settings.tokens.values())
        self._index()

    def caller(self, token: str) -> Caller | None:
        digest = self._digest(token)
        if digest not in self._names and self._rotating and time.monotonic() > self._reindex_at:
            self._index()
        if (name := self._names.get(digest)) is None:
            return None
        # Its file may have changed since it was indexed.
        current = self._digest(self._settings.tokens[name].token.reveal())
        return self._settings.caller_named(name) if hmac.compare_digest(digest, current) else None

    def _index(self) -> None:
        tokens = {name: table.token.reveal() for name, table in self._settings.tokens.items()}
        uses = Counter(tokens.values())
        self._names = {
            self._digest(token): name
            for name, token in tokens.items()
            if uses[token] == 1 and USABLE_TOKEN.fullmatch(token)
        }
        self._reindex_at = time.monotonic() + REINDEX_SECONDS

    def _digest(self, token: str) -> bytes:
        return hmac.digest(self._key, token.encode(), "sha256")
