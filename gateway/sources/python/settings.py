"""The keys of a `python` source."""

from rushlight.gateway.config.importable import Importable
from rushlight.gateway.config.source_table import SourceSettings


class PythonSettings(SourceSettings):
    python: Importable
