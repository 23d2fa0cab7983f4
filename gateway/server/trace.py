"""A request's W3C trace context. It goes upstream, so it is checked."""

import re
from collections.abc import Mapping
from typing import Any

_PARENT = re.compile(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_STATE = re.compile(r"[!-~][ -~]{0,511}")


def trace_in(carrier: Mapping[str, Any]) -> dict[str, str]:
    """`carrier` is a request's `_meta` or its headers. Empty unless it has a sound `traceparent`."""
    if not (isinstance(parent := carrier.get("traceparent"), str) and _PARENT.fullmatch(parent)):
        return {}
    if isinstance(state := carrier.get("tracestate"), str) and _STATE.fullmatch(state):
        return {"traceparent": parent, "tracestate": state}
    return {"traceparent": parent}
