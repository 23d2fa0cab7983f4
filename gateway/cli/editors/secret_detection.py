"""Telling which parts of a server's entry may be credentials. A doubtful value counts as one."""

import re

from rushlight.gateway.system.credentials import names_secret

_SHAPE = re.compile(
    r"://[^/\s]*@|://.*[?#]"  # A URL with a user or a query.
    r"|(?<![\w+-])(?=[\w+-]*\d)[\w+-]{20}|[A-Za-z]{24}"  # A long run, as random text has.
    r"|\b(?:sk|pk|gh[pousr]|xox\w|glpat)[-_]|(?i:bearer)\s"
)
_PLAIN = re.compile(
    r"|\d{1,5}|true|false|debug|info|warn|error|production|development|[~.]?/.*|[A-Z]:\\.*", re.I
)


def secret_value(name: str, value: str) -> bool:
    """For a variable or header, which is a secret unless it plainly is not."""
    return bool(value) and (names_secret(name) or bool(_SHAPE.search(value)) or not _PLAIN.fullmatch(value))


def secret_argument(previous: str, argument: str) -> bool:
    """For a word of a command, or a URL, which is a secret if it or its flag looks like one."""
    if previous.startswith("-") and "=" not in previous and not argument.startswith("--"):
        carrier = previous in ("-H", "--header", "-e", "--env") and re.search("[=:]", argument)
        if carrier or names_secret(previous) or previous == "-p":
            return True
    labels = re.findall(r"(?<![\w-])([\w-]++)[\"']?\s*[=:]", argument)
    return bool(_SHAPE.search(argument)) or any(map(names_secret, labels))
