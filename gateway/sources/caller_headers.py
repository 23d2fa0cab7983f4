"""Headers that tell an upstream who is calling, from templates such as `{subject}`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import AfterValidator

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.text import to_json
from rushlight.gateway.config.headers import HeaderName
from rushlight.policies.caller import Caller, claim_at

_FIELD = re.compile(r"\{(subject|issuer|roles|scopes|claims\.[^{}]+)\}")
_KEPT_AS_IS = "@:/|+"  # E-mail addresses, URLs and subjects such as `auth0|12` stay readable.
_TAKEN = frozenset({"authorization", "cookie", "host", "content-type"})


def _template(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("should be one line of ASCII text")
    if re.search("[{}]", _FIELD.sub("", text)):
        raise ValueError("only {subject}, {issuer}, {roles}, {scopes} and {claims.NAME} are filled in")
    return text


def _free(name: str) -> str:
    if name.lower() in _TAKEN:
        raise ValueError("has another purpose, and cannot name the caller")
    return name


CallerHeaders = dict[Annotated[HeaderName, AfterValidator(_free)], Annotated[str, AfterValidator(_template)]]
"""The type of a source's `caller_headers` setting."""


def with_caller(headers: Mapping[str, str], templates: CallerHeaders, caller: Caller) -> dict[str, str]:
    """`headers` and the filled templates, without any that could pass for one. Raises `ToolError`."""
    if not templates:
        return dict(headers)
    taken = set(map(_as_read, templates))
    return {name: value for name, value in headers.items() if _as_read(name) not in taken} | {
        name: _FIELD.sub(lambda field: _encoded(_value(field[1], caller)), template)
        for name, template in templates.items()
    }


def _as_read(name: str) -> str:
    """Servers in the CGI tradition read `_` and `.` as `-`."""
    return name.lower().replace("_", "-").replace(".", "-")


def _value(field: str, caller: Caller) -> Any:
    if field in ("roles", "scopes"):
        return sorted(getattr(caller, field))
    if field in ("subject", "issuer"):
        return getattr(caller, field)
    claim = field.removeprefix("claims.")
    # To an upstream, an absent or empty tenant may well mean every tenant.
    if (value := claim_at(caller.claims, claim)) in (None, ""):
        raise ToolError("denied", f'This tool needs the claim "{claim}", which your sign-in does not have.')
    return value


def _encoded(value: Any) -> str:
    """Percent-encoded, so that no value can end its header, or add an item to a list."""
    texts = (v if isinstance(v, str) else to_json(v) for v in (value if isinstance(value, list) else [value]))
    return ",".join(quote(text, _KEPT_AS_IS, errors="surrogatepass") for text in texts)
