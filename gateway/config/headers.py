"""HTTP header names, as settings."""

import re
from typing import Annotated

from pydantic import AfterValidator

HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_FRAMING_HEADERS = frozenset({"content-length", "transfer-encoding"})


def header_name(name: str) -> str:
    """Returns `name` unchanged. Raises `ValueError` if it is malformed, or is one that frames the body."""
    if not HEADER_NAME.fullmatch(name):
        raise ValueError("is not a header name")
    if name.lower() in _FRAMING_HEADERS:
        raise ValueError("is worked out for each request, and cannot be set")
    return name


HeaderName = Annotated[str, AfterValidator(header_name)]
