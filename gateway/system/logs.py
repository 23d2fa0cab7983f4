"""Logging to stderr, with secrets masked."""

import logging

from rushlight.gateway.system.secrets import mask

LEVELS = {"debug": 10, "info": 20, "warn": 30, "error": 40, "off": 100}


class _Masking(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record))


def ensure_logging(level: str = "info") -> None:
    """Does nothing in a program that has set up its own logging. An unknown level is `info`."""
    if not logging.root.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(_Masking("%(levelname)s %(message)s"))
        chosen = LEVELS.get(level.lower().removesuffix("ing"), logging.INFO)
        # Other libraries' debug lines hold headers and bodies.
        logging.basicConfig(handlers=[handler], level=max(chosen, logging.WARNING))
        logging.getLogger("rushlight").setLevel(chosen)
