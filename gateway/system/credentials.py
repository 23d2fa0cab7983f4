"""Which parts of a setting are credentials, and which are data that results may well repeat."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from rushlight.gateway.system.masking import MIN_SECRET

# These three are searched in `_words(name)`. Each must end a word: `PGPASSWORD` counts, `KEYCLOAK` does not.
_CREDENTIAL_NAME = re.compile(
    r"(?:authorization|bearer|jwt|password|passwd|passphrase|pwd|secret|token|\b(?:pass|pat|pin|sig)"
    r"|(?:^|^x |access|api|app|auth|encryption|license|master|private|secret|signing|subscription) ?keys?)$"
)
_SUGGESTIVE_NAME = re.compile(
    r"(?:auth(?:entication|orization)?|bearer|cookie|credential|dsn|jwt|key|pass(?:word|wd|phrase)?|pwd"
    r"|secret|session|signature|token|\b(?:pat|pin|sig))(?:s|id|code)?\b"
)
_HOLDS_A_NAME = re.compile(
    r"(?:account|branch|bucket|database|db|env|environment|host|locale|model?|name|namespace|org|organization"
    r"|owner|partition|project|realm|region|repo|repository|schema|sort|team|tenant|tz|user|version|workspace"
    r"|zone)s?\b"
)

_WORD = r"(?:[A-Z]?[a-z]{1,18}|[A-Z]{1,19})"
_PATH = re.compile(r"(?:[~.]|\.\.)/.*|[A-Za-z]:[\\/].*|/[A-Z]?[a-z_.-]{2,19}[0-9]{,2}(?:/[^+=]*)?")
_PLAIN = re.compile(rf"{_WORD}|-?[0-9]{{1,19}}(?:\.[0-9]{{1,19}})?|{_PATH.pattern}")
_NOTATION = re.compile(
    r"(?=.{,25}$)v?[0-9]{1,5}(?:[-.:T][0-9]{1,5})+Z?"  # A date, a version or an address.
    r"|(?:[a-z.+_-]+[0-9]{,4}@)?(?:[a-z-]{1,19}[0-9]{,3}\.)+[a-z]{2,8}(?::[0-9]+)?|localhost:[0-9]+"
    r"|(?:application|text)/[a-z0-9.+-]+"
)
_SEPARATOR = re.compile(r"[-_ ./@]")
_PIECE = re.compile(  # `west1`, `createdAt`, `4o`, `v1beta1`. Random text changes case and kind more often.
    rf"(?:{_WORD}|[A-Z]?[a-z]{{3,12}}(?:[A-Z][a-z]{{2,12}}){{,2}}(?:[A-Z][a-z]|ID)?)?[0-9]{{,2}}"
    r"|[0-9]{1,4}[a-z]?|v[0-9]{1,2}[a-z]{1,7}[0-9]?"
)
_PASSPHRASE = re.compile(  # Words as people join them for a password: `open-sesame`, `Sunshine1`.
    r"[A-Za-z]+(?:-[A-Za-z]+)+|[a-z]+(?: [a-z]+)+|[A-Z][A-Za-z]+|[A-Za-z]+[0-9]|.*[0-9]{2}.*"
)
_RANDOM = re.compile(r"(?=.*[0-9])(?=.*[a-z])(?=.*[A-Z]).*[A-Za-z0-9]{16}")
_URL = re.compile(r"\w://(?:(?P<login>[^/\s]*)@)?(?P<host>[^/?#\s]*)(?P<path>[^?#\s]*)\S*")
_DSN = re.compile(  # A login without a scheme, as in `root:…@tcp(db)/shop`.
    r"(?<![^\s=\"'])[\w.-]++:(?!//)(\S+)@(?:\w+\(|[\w.-]*(?:/|:[0-9]+\b))"
)
_LOGIN = re.compile(r"[\w.@-]+:(?![/\\])(\S+)")
_PAIR = re.compile(
    r"(?<![\w.-])([\w.-]++)(?: += *|=)"
    r"""(?:"((?:[^"]|"")*)"|'((?:[^']|'')*)'|\{((?:[^}]|\}\})*)\}(?=;|$)|([^;&\s]+))"""
)
_FIELD = re.compile(r"""; *([\w.-]+) *= *([^;"'{\s][^;]*)""")  # In a connection string, only `;` ends it.
_MEMBER = re.compile(r'"([\w.-]+)"\s*:\s*"((?:[^"\\]|\\.)+)"')
_HEADER = re.compile(r"([\w-]+): ?(?!//)(.+)")
_SCHEME = re.compile(r"([\w-]+) +(\S+)")


class Part(NamedTuple):
    """A piece of a setting that may be a secret."""

    value: str
    is_credential: bool
    """False if it is only suspected, for its name or because it came from `${…}`."""
    may_be_a_name: bool = True
    """Whether joined words are more likely a name here than a password."""

    @property
    def is_plain(self) -> bool:
        """Whether masking it would garble honest text, and by that give it away."""
        value = _unaccented(self.value)
        if len(value) < MIN_SECRET or _PLAIN.fullmatch(value):
            return True
        if self.is_credential or any(map(_names_credential, re.split(r"[\W_]", value))):
            return False
        return bool(_NOTATION.fullmatch(value) or (self.may_be_a_name and _is_made_of_words(value)))


@lru_cache(maxsize=1024)
def names_secret(name: str) -> bool:
    """Whether a header, variable or parameter of this name may well hold one."""
    return bool(_SUGGESTIVE_NAME.search(_words(name))) and name != "PWD"


def parts_of(name: str, text: str, inserted: Iterable[tuple[str, str]] = ()) -> list[Part]:
    """Of a value that goes by `name`. `inserted` has each variable or file that filled it, with its text."""
    parts = list(_written(name, text.strip()))
    hosts = [url["host"] for url in _URL.finditer(text)]
    for origin, value in inserted:
        value = value.strip()
        if not value or (any(value in host for host in hosts) and not _names_credential(origin)):
            continue
        found = list(_written(origin, value, suspect=True))
        names = f"{name} {origin}"
        if not _HOLDS_A_NAME.search(_words(names)) and (names_secret(names) or _PASSPHRASE.fullmatch(value)):
            found = [part._replace(may_be_a_name=part.value != value) for part in found]
        parts += found
        # Only whole tokens are masked, and in `/bot${TOKEN}` the token starts before the value.
        glued = re.search(rf"[A-Za-z0-9]*{re.escape(value)}[A-Za-z0-9]*", text) if value != text else None
        if glued and any(part.value == value and not part.is_plain for part in found):
            parts.append(Part(glued[0], False))
    return [part for part in parts if part.value]


def _names_credential(name: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(_words(name)))


def _words(name: str) -> str:
    """`x api key`, of `X-Api-Key` or `xApiKey`."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def _is_made_of_words(value: str) -> bool:
    """As names are, and random text is not. More than three long words make a passphrase."""
    pieces = _SEPARATOR.split(value)
    return sum(len(piece) > 3 for piece in pieces) <= 3 and all(map(_PIECE.fullmatch, pieces))


def _unaccented(text: str) -> str:
    """So that `Müller` is a word. A script without case has no spaces either, so its text stays as it is."""
    if text.isascii():
        return text
    return "".join(c if c.isascii() else "a" if c.islower() else "A" if c.isupper() else c for c in text)


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    for pattern in (_PAIR, _FIELD, _MEMBER):
        for pair in pattern.finditer(text):
            value = pair[pair.lastindex or 0]
            yield pair[1], value.strip()
            if (quote := pair[0][-1]) in "\"'}" and 2 * quote in value:  # Doubled, it stands for itself.
                yield pair[1], value.replace(2 * quote, quote)


def _written(name: str, text: str, *, suspect: bool = False) -> Iterator[Part]:
    if name.endswith("PWD") and _PATH.fullmatch(text):
        return  # The shell's working folder, and not a connection string's password.
    is_credential, is_cookie = _names_credential(name), name.lower() == "cookie"
    suspect = suspect or names_secret(name)
    urls = list(_URL.finditer(text))
    for url in urls:
        user, _, password = (url["login"] or "").partition(":")
        yield Part(password, True)
        yield Part(user, False)
        for each in url["path"].split("/"):
            is_route = _names_credential(each) and _is_made_of_words(each)  # As in `/oauth/access_token`.
            if (suspect and not is_route) or _RANDOM.match(each):
                yield Part(each, False)
    yield from (Part(login[1], True) for login in _DSN.finditer(text))
    if (login := _LOGIN.fullmatch(text)) and (names_secret(name) or name in ("-u", "--user")):
        yield Part(login[1], False, may_be_a_name=False)
    for key, value in _pairs(text):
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
        # `--sort-key` says what kind of key it takes. `--auth` does not, so `hunter22` is a password there.
        is_bare = names_secret(name) and " " not in _words(name)
        yield Part(text, is_credential, may_be_a_name=not (is_bare and text.isalnum()))
    elif not urls and (header := _HEADER.fullmatch(text)) and names_secret(header[1]):
        yield from _written(header[1], header[2])  # As a command takes one: `--header "X-Key: …"`.
