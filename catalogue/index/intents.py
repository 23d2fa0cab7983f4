"""Whether a query, or an operation, is about reading, creating, changing or deleting."""

import re
from collections.abc import Sequence
from enum import IntEnum

from rushlight.catalogue.index.analysis import split_name
from rushlight.catalogue.operation import Entry


class Intent(IntEnum):
    """The numbers are cached with each operation and index the ranker's weights, so they must not move."""

    UNKNOWN = 0
    READ = 1
    CREATE = 2
    CHANGE = 3
    DELETE = 4
    OTHER_WRITE = 5


def _table(*groups: str) -> dict[str, Intent]:
    return {verb: Intent(number) for number, group in enumerate(groups, 1) for verb in group.split()}


_API_VERBS = _table(
    "get list show find search fetch retrieve read view lookup describe download inspect return",
    "create add post send submit upload register invite insert generate publish",
    "update edit change modify rename set patch replace",
    "delete remove drop destroy erase purge clear revoke",
)
_EVERYDAY_VERBS = _API_VERBS | _table(
    "see look check display count browse what whats which who when where how why is are was were does did",
    "new make launch provision spin put give leave",
    "adjust move mark close reopen archive unarchive resolve complete enable disable turn pause resume"
    " activate deactivate reassign reschedule",
    "discard kick unassign wipe tear",
)
_BY_METHOD = {"DELETE": Intent.DELETE, "PUT": Intent.CHANGE, "PATCH": Intent.CHANGE}
_PHRASES = (
    (re.compile(r"\b(?:get rid|take down|take away)\b"), "delete"),
    (re.compile(r"\bset up\b"), "create"),
)


def intent_of_query(words: Sequence[str]) -> Intent:
    """`words` are in lower case. Further on than the second, a verb is more likely a noun."""
    text = " ".join(words)
    for phrase, verb in _PHRASES:
        text = phrase.sub(verb, text)
    return next((_EVERYDAY_VERBS[w] for w in text.split()[:2] if w in _EVERYDAY_VERBS), Intent.UNKNOWN)


def is_plain_verb(word: str) -> bool:
    """Whether it says no more than an intent does, so that an operation may use another for it."""
    return word in _EVERYDAY_VERBS


def from_verb(name: str) -> str:
    """`crateGetLabel` as `get label`: what comes before the verb only says where the operation is filed."""
    words = split_name(name).split()
    return " ".join(words[next((at for at, word in enumerate(words) if word in _API_VERBS), 0) :])


def intent_of_operation(entry: Entry, headline: str) -> Intent:
    """A read-only annotation or DELETE decides; then a verb in the headline or name; then the method."""
    if entry.annotations.read_only:
        return Intent.READ
    if entry.method == "DELETE":
        return Intent.DELETE
    for word in split_name(f"{headline.partition(' ')[0]} {entry.own_name}").split():
        if intent := _API_VERBS.get(word) or _API_VERBS.get(word.removesuffix("s")):
            return intent
    return _BY_METHOD.get(entry.method, Intent.OTHER_WRITE if entry.method else Intent.UNKNOWN)
