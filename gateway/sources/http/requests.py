"""Arguments become a request. Each can set its own parameter, and nothing else."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_plus

from msgspec import Struct

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.text import clip, to_json
from rushlight.gateway.calls import Call
from rushlight.gateway.outbound.messages import Request, set_header
from rushlight.gateway.sources.http import styles
from rushlight.gateway.sources.http.bodies import encode_body, encode_form
from rushlight.gateway.sources.http.endpoint import Endpoint, Parameter
from rushlight.gateway.sources.http.media import media_type
from rushlight.gateway.sources.http.paths import PathKey, check_segment, check_segments, path_key
from rushlight.gateway.sources.http.settings import CONTROL_CHARACTER, is_reserved_header

_NOT_IN_A_COOKIE = re.compile(r"[\x00-\x20;\x7f]")
_METHOD_OVERRIDE = "_method"  # Rails, Laravel and Express read it from the query.


class Base(Struct, frozen=True):
    """The server URL that each operation's path is appended to."""

    origin: str
    path: str
    """Encoded, with no slash at its end."""
    slashes: bool = True
    """Whether a path value may hold a slash."""


class Fixed(Struct):
    """What the configuration puts in a request. The values of `query` and `path` are percent-encoded."""

    headers: dict[str, str] = {}
    query: dict[str, str] = {}
    path: dict[str, str] = {}
    cookies: dict[str, str] = {}


async def build_request(endpoint: Endpoint, call: Call, base: Base, fixed: Fixed) -> Request:
    """Where an argument and `fixed` set the same thing, `fixed` wins. Raises `ToolError`."""
    try:
        request = _without_body(endpoint, call, base, fixed)
        body = endpoint.body
        if body and "body" in call.arguments and (body.kind == "json" or call.arguments["body"] is not None):
            request.body, content_type = await encode_body(body, call.arguments["body"], call.read_file)
            set_header(request.headers, "Content-Type", content_type)
    except UnicodeEncodeError as error:
        character = ascii(error.object[error.start])
        raise _invalid("arguments", f"{character} cannot be sent in the API's character set") from None
    return request


def _without_body(endpoint: Endpoint, call: Call, base: Base, fixed: Fixed) -> Request:
    key = path_key(endpoint.path)
    headers = {"Accept": _accept(endpoint.accept), **call.trace}
    segments: dict[str, str] = {}
    query: list[tuple[str, str]] = []
    cookies: list[tuple[str, str]] = []
    whole_query = ""
    for parameter in endpoint.parameters:
        value = call.arguments.get(parameter.argument)
        if value is None:
            continue
        if parameter.location == "querystring":
            whole_query = _whole_query(parameter, value, endpoint, fixed)
            continue
        if parameter.media_type:
            value = to_json(value) if media_type(parameter.media_type).is_json else styles.scalar(value)
        if parameter.location == "path":
            segments[parameter.name] = _segment(parameter, value, base, endpoint.spans.get(parameter.name))
        elif parameter.location == "query":
            encode = styles.escape_lightly if parameter.allow_reserved else styles.escape
            query += _pairs(parameter, value, encode, endpoint, fixed)
        elif parameter.location == "cookie":
            cookies += _cookies(parameter, value, endpoint, fixed)
        elif not is_reserved_header(parameter.name):
            headers[parameter.name] = _header(parameter, value)

    if call.carried:
        query += _carried(call.carried, endpoint, fixed)
    for name, value in fixed.headers.items():
        set_header(headers, name, value)
    if cookies or fixed.cookies:
        headers["Cookie"] = "; ".join(f"{name}={text}" for name, text in _overlaid(cookies, fixed.cookies))
    target = _target(key, segments | fixed.path, endpoint.spans, query, whole_query, fixed.query)
    return Request(
        endpoint.method.upper(), base.origin, base.path + target, headers, None, endpoint.read_only
    )


def _overlaid(given: list[tuple[str, str]], fixed: dict[str, str]) -> list[tuple[str, str]]:
    return [pair for pair in given if pair[0] not in fixed] + list(fixed.items()) if fixed else given


def _target(
    key: PathKey,
    segments: dict[str, str],
    spans: Mapping[str, str],
    query: list[tuple[str, str]],
    whole_query: str,
    fixed: dict[str, str],
) -> str:
    try:
        path = key.path.fill(segments, spans)
    except KeyError as missing:
        raise _invalid(missing.args[0], "the path needs a value for it") from None
    query = _overlaid(query, fixed)
    if not (key.query or query or whole_query):
        return path
    pieces = []
    for name, template in key.query:
        try:
            piece = template.fill(segments)
        except KeyError:
            continue  # `?q={q}` stands for a query parameter, which sends itself.
        spelled = unquote_plus(piece.partition("=")[2])
        given = [unquote_plus(text) for other, text in query if other == name]
        if not given:
            pieces.append(piece)
        elif spelled and given != [spelled] and name not in fixed:
            raise _invalid(name, f"this operation always sends {to_json(spelled)}")
    whole = "&".join(filter(None, (*pieces, whole_query, styles.query_string(query))))
    return f"{path}?{whole}" if whole else path


def _segment(parameter: Parameter, value: Any, base: Base, span: str | None) -> str:
    text = styles.joined(parameter.name, value, parameter.style, parameter.explode, styles.escape)
    if span:
        check_segments(parameter.argument, text, span)
    else:
        check_segment(parameter.argument, text, base.slashes)
    return text


def _header(parameter: Parameter, value: Any) -> str:
    text = styles.joined(parameter.name, value, parameter.style, parameter.explode, str)
    if CONTROL_CHARACTER.search(text):
        raise _invalid(parameter.argument, "a header's value must be one line, with no control characters")
    text.encode()  # Half a surrogate pair is refused here, as it is everywhere else.
    return text.strip(" \t")


def _pairs(
    parameter: Parameter, value: Any, encode: styles.Escape, endpoint: Endpoint, fixed: Fixed
) -> list[tuple[str, str]]:
    pairs = styles.pairs(parameter.name, value, parameter.style, parameter.explode, encode)
    if isinstance(value, dict):
        _check_keys(parameter, [key for key, _ in pairs], endpoint, fixed)
    return pairs


def _cookies(parameter: Parameter, value: Any, endpoint: Endpoint, fixed: Fixed) -> list[tuple[str, str]]:
    pairs = _pairs(parameter, value, str if parameter.style == "cookie" else styles.escape, endpoint, fixed)
    if any("=" in name or _NOT_IN_A_COOKIE.search(name + text) for name, text in pairs):
        raise _invalid(parameter.argument, "a cookie cannot hold spaces, semicolons or control characters")
    return pairs


def _whole_query(parameter: Parameter, value: Any, endpoint: Endpoint, fixed: Fixed) -> str:
    media = media_type(parameter.media_type or "")
    if media.is_json or not isinstance(value, dict):
        return styles.escape(to_json(value) if media.is_json else styles.scalar(value))
    _check_keys(parameter, list(value), endpoint, fixed)
    return encode_form(value, {})


def _check_keys(parameter: Parameter, keys: list[str], endpoint: Endpoint, fixed: Fixed) -> None:
    """An exploded object names its own keys, which must not be anybody else's."""
    location = "cookie" if parameter.location == "cookie" else "query"
    taken = _taken(location, endpoint, fixed, parameter)
    for key in keys:
        stem = key.partition("[")[0]
        if _as_read(key) in taken or (stem != parameter.name and _as_read(stem) in taken):
            raise _invalid(
                parameter.argument, f"the key {to_json(clip(key, 100))} belongs to another parameter"
            )


def _carried(carried: Mapping[str, str], endpoint: Endpoint, fixed: Fixed) -> list[tuple[str, str]]:
    """A next URL often echoes a key or a fixed value, so what is somebody else's is left out, not refused."""
    taken = _taken("query", endpoint, fixed)
    return [
        (name, styles.escape(value))
        for name, value in carried.items()
        if taken.isdisjoint(
            (_as_read(name), _as_read(name.partition("[")[0]), _as_read(name.replace("[", "_")))
        )
    ]


def _taken(location: str, endpoint: Endpoint, fixed: Fixed, but: Parameter | None = None) -> set[str]:
    """The names that set a credential, a fixed value, the route or a declared parameter."""
    credentials = [*(fixed.cookies if location == "cookie" else fixed.query)]
    credentials += [s.parameter for schemes in endpoint.security for s in schemes if s.location == location]
    routing = [_METHOD_OVERRIDE, *(name for name, _ in path_key(endpoint.path).query)]
    others = [p.name for p in endpoint.parameters if p.location == location and p is not but]
    return {_as_read(name) for name in (*credentials, *routing, *others)}


def _as_read(key: str) -> str:
    """ASP.NET ignores case, and PHP reads dots and spaces as underscores."""
    return key.strip().lower().replace(".", "_").replace(" ", "_")


@lru_cache(maxsize=1024)
def _accept(offered: tuple[str, ...]) -> str:
    """JSON if there is any, as a selection can be made from it."""
    if "application/json" in offered:
        return "application/json"
    valid = [name for name in offered if "/" in name and name.isascii() and name.isprintable()]
    # Django REST framework answers 406 to a download's own type alone, since it has no renderer for it.
    others = ", ".join([*valid, "*/*;q=0.1"]) if valid else "*/*"
    return next((name for name in valid if media_type(name).is_json), others)


def _invalid(argument: str, problem: str) -> ToolError:
    return ToolError("invalid_arguments", f"{argument}: {problem}.")
