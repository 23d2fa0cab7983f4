"""Which parts of a setting are credentials, and which are data that results may well repeat."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from rushlight.gateway.system.masking import MIN_SECRET

_SUGGESTIVE_NAME = re.compile(
    r"auth|bearer|cookie|credential|dsn|jwt|key|pass|.pwd|secret|session|token"
    r"|(?<![a-z])(?:sig|(?:pat|pin)(?![a-z]))",
    re.IGNORECASE,
)
_CREDENTIAL_NAME = re.compile(
    r"(?:authorization|bearer|jwt|password|passwd|passphrase|.pwd|secret|token"
    r"|(?:^|^x-|^-+|access|api|app|auth|license|private|secret|subscription)[-_.]?keys?"
    r"|(?<![a-z])(?:pass|pat|pin|sig))$",
    re.IGNORECASE,
)
_WORD = r"(?:[A-Z]?[a-z]{1,18}|[A-Z]{1,19})"
_PATH = r"(?:[~.]|\.\.)/.*|[A-Za-z]:[\\/].*|/[A-Z]?[a-z_.-]{2,19}(?:/[^+=]*)?"
_PLAIN = re.compile(rf"{_WORD}|-?[0-9]{{1,19}}(?:\.[0-9]{{1,19}})?|{_PATH}")
_PART = rf"(?:{_WORD}|[0-9]{{1,4}}|v[0-9]{{1,2}}(?:[a-z]{{1,7}}[0-9]?)?)"
_NAME = re.compile(rf"(?=.{{,23}}$){_PART}(?:[-_ ./]{_PART}){{,2}}")  # `acme-corp`, but also `open-sesame`.
_HOLDS_A_NAME = re.compile(
    r"account|branch|bucket|database|env|host|locale|mode|name|org|owner|project|region|repo|schema|team"
    r"|tenant|user|version|workspace|zone",
    re.IGNORECASE,
)
_DATA = re.compile(
    r"(?=.{,23}$)(?:[a-z]+_[a-z]+|[A-Z][a-z]+(?:[ /][A-Z][a-z]+)+|[a-z]{2}(?:-[a-z]+)+-[0-9])"
    r"|(?=.{,25}$)v?[0-9]{1,5}(?:[-.:T][0-9]{1,5})+Z?"  # A date, a version or an address.
    r"|(?:[a-z.+_-]+@)?(?:[a-z-]{1,19}[0-9]{,3}\.)+[a-z]{2,8}(?::[0-9]+)?|localhost:[0-9]+"
    r"|(?:application|text)/[a-z0-9.+-]+"
)
_RANDOM = re.compile(r"(?=.*[0-9])(?=.*[a-z])(?=.*[A-Z]).*[A-Za-z0-9]{16}")
_URL = re.compile(r"\w://(?:(?P<login>[^/\s]*)@)?(?P<host>[^/?#\s]*)(?P<path>[^?#\s]*)\S*")
_PAIR = re.compile(r"(?<![\w.-])([\w.-]++)=(?:\"([^\"]*)\"|([^;&\s]+))")
_MEMBER = re.compile(r'"([\w.-]+)"\s*:\s*"((?:[^"\\]|\\.)+)"')
_HEADER = re.compile(r"([\w-]+): ?(?!//)(.+)")
_SCHEME = re.compile(r"([\w-]+) +(\S+)")


class Part(NamedTuple):
    """A piece of a setting that may be a secret."""

    value: str
    is_credential: bool
    """False if it is only suspected, for its name or because it came from `${…}`."""
    may_be_a_name: bool = True
    """Whether a few joined words are more likely a name here than a passphrase."""

    @property
    def is_plain(self) -> bool:
        """Whether masking it would garble honest text, and by that give it away."""
        value = _unaccented(self.value)
        if len(value) < MIN_SECRET or _PLAIN.fullmatch(value):
            return True
        if self.is_credential or any(map(_names_credential, re.split(r"[\W_]", value))):
            return False
        return bool(_DATA.fullmatch(value) or (self.may_be_a_name and _NAME.fullmatch(value)))


@lru_cache(maxsize=1024)
def names_secret(name: str) -> bool:
    """Whether a header, variable or parameter of this name may well hold one."""
    return bool(_SUGGESTIVE_NAME.search(name))


def parts_of(name: str, text: str, inserted: Iterable[tuple[str, str]] = ()) -> list[Part]:
    """Of a value that goes by `name`. `inserted` has each variable or file that filled it, with its text."""
    parts = list(_written(name, text.strip()))
    hosts = [url["host"] for url in _URL.finditer(text)]
    for origin, value in inserted:
        value = value.strip()
        if not value or (any(value in host for host in hosts) and not _names_credential(origin)):
            continue
        found = list(_written(origin, value, suspect=True))
        if not _HOLDS_A_NAME.search(f"{name} {origin}"):
            found = [part._replace(may_be_a_name=part.value != value) for part in found]
        parts += found
        # Only whole tokens are masked, and in `/bot${TOKEN}` the token starts before the value.
        glued = re.search(rf"[A-Za-z0-9]*{re.escape(value)}[A-Za-z0-9]*", text) if value != text else None
        if glued and any(part.value == value and not part.is_plain for part in found):
            parts.append(Part(glued[0], False))
    return [part for part in parts if part.value]


def _names_credential(name: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(name))


def _unaccented(text: str) -> str:
    """So that `Müller` is a word. A script without case has no spaces either, so its text stays as it is."""
    if text.isascii():
        return text
    return "".join(c if c.isascii() else "a" if c.islower() else "A" if c.isupper() else c for c in text)


def _written(name: str, text: str, *, suspect: bool = False) -> Iterator[Part]:
    is_credential, is_cookie = _names_credential(name), name.lower() == "cookie"
    suspect = suspect or names_secret(name)
    urls = list(_URL.finditer(text))
    for url in urls:
        user, _, password = (url["login"] or "").partition(":")
        yield Part(password, True)
        yield Part(user, False)
        yield from (Part(each, False) for each in url["path"].split("/") if suspect or _RANDOM.match(each))
    for pair in (*_PAIR.finditer(text), *_MEMBER.finditer(text)):
        key, value = pair[1], pair[2] or pair[pair.lastindex or 0]
        if value.strip("="):  # Or else it is base64's padding.
            yield from _written(key, value, suspect=is_cookie or (suspect and bool(urls)))
    scheme = _SCHEME.fullmatch(text)
    if scheme and (
        name.lower().endswith("authorization") or scheme[1].lower() in ("bearer", "basic", "token")
    ):
        yield Part(scheme[2], is_credential or scheme[1].lower() == "bearer")
        if scheme[1].lower() == "basic":
            with suppress(ValueError):
                user, _, password = b64decode(scheme[2], validate=True).decode().partition(":")
                yield Part(password or user, True)
    elif is_credential or (suspect and not urls and not is_cookie):
        yield Part(text, is_credential)
    elif not urls and (header := _HEADER.fullmatch(text)) and names_secret(header[1]):
        yield from _written(header[1], header[2])  # As a command takes one: `--header "X-Key: …"`.
