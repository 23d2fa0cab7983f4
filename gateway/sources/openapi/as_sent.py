"""What a request keeps of its arguments. Outside a JSON body, many values are written alike."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from rushlight.catalogue.operation import JsonObject
from rushlight.gateway.sources.base import Sent
from rushlight.gateway.sources.openapi.endpoint import Endpoint, Parameter
from rushlight.gateway.sources.openapi.http import styles
from rushlight.gateway.sources.openapi.http.paths import path_key

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def as_sent(endpoint: Endpoint, fixed: Mapping[str, Callable[[], Any]], arguments: JsonObject) -> Sent:
    """`fixed` gives, by name, each value that the configuration sets."""
    given = arguments | {name: value() for name, value in fixed.items()} if fixed else arguments
    sent, read = dict(given), dict(given)
    segments = {name: styles.escape(styles.scalar(given[name])) for name in fixed}
    for parameter in endpoint.parameters:
        if (key := parameter.argument) not in given:
            continue
        value = given[key]
        if parameter.location == "path":
            segments[parameter.name] = styles.joined(
                parameter.name, value, parameter.style, parameter.explode, styles.escape
            )
        if not parameter.media_type or value is None:
            _put(sent, key, value := _written(value, trim=parameter.location == "header"))
            _put(read, key, _as_read(value, _delimiter(parameter)))
    if endpoint.body and endpoint.body.kind != "json" and "body" in given:
        _put(sent, "body", body := _written_body(endpoint, given["body"]))
        _put(read, "body", _as_read(body, None) if isinstance(body, dict) else body)
    sent = given if sent == given else sent
    path = ""
    if segments:
        with suppress(KeyError):  # The request is refused when it is built.
            path = path_key(endpoint.path).path.fill(segments)
    return Sent(given, sent, lambda: () if read == sent else (read,), path)


def _put(arguments: JsonObject, key: str, value: Any) -> None:
    if value is None:
        del arguments[key]
    else:
        arguments[key] = value


def _written(value: Any, *, trim: bool = False) -> Any:
    """None for a value of which nothing is written."""
    if isinstance(value, list):
        return [kept for item in value if (kept := _written(item, trim=trim)) is not None] or None
    if isinstance(value, dict):
        return {
            key: kept for key, item in value.items() if (kept := _written(item, trim=trim)) is not None
        } or None
    return value.strip(" \t") if trim and isinstance(value, str) else value


def _written_body(endpoint: Endpoint, body: Any) -> Any:
    if not isinstance(body, dict) or not endpoint.body:
        return body
    fields = {}
    for name, value in body.items():
        encoding = endpoint.body.encodings.get(name)
        # An object with no style goes as JSON, whole.
        is_json = isinstance(value, dict) and not (
            encoding and (encoding.style or encoding.explode is not None)
        )
        if (kept := value if is_json else _written(value)) is not None:
            fields[name] = kept
    return fields


def _delimiter(parameter: Parameter) -> str | None:
    if parameter.explode and parameter.location in ("query", "cookie"):
        return None
    return _DELIMITERS.get(parameter.style, ",")


def _as_read(value: Any, delimiter: str | None) -> Any:
    """Most servers take an empty value for none, and decode a list before they split it."""
    if isinstance(value, list):
        if delimiter:
            value = [
                part
                for item in value
                for part in (map(str.strip, item.split(delimiter)) if isinstance(item, str) else [item])
            ]
        return [item for item in value if item != ""] or None
    if isinstance(value, dict):
        return {
            key: kept for key, item in value.items() if (kept := _as_read(item, None)) is not None
        } or None
    return None if value == "" else value
