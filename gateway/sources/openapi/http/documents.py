"""A fetched document that quotes the credential with which it was fetched, made safe to cache and show."""

from rushlight.catalogue.text import encode_json
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.sources.masking import masked_prose
from rushlight.gateway.system.masking import has_secrets, mask


def without_secrets(document: bytes, url: str, limits: Limits) -> bytes:
    """The same bytes as a rule. Otherwise JSON, with its prose masked and its names and routes untouched."""
    if not has_secrets() or mask(text := document.decode(errors="ignore")) == text:
        return document

    from rushlight.gateway.sources.openapi.document.limits import Budget, DocumentError, LimitError
    from rushlight.gateway.sources.openapi.document.parser import parse

    try:
        return encode_json(
            masked_prose(parse(document, url, Budget(limits.document_bytes, limits.document_depth)))
        )
    except (DocumentError, LimitError):
        return document  # Compiling it says what is wrong, and caches nothing.
