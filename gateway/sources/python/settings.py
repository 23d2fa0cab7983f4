"""The keys of a `python` source."""

from rushlight.gateway.sources.importing import Importable
from rushlight.gateway.sources.settings import SourceSettings


class PythonSettings(SourceSettings):
    python: Importable
