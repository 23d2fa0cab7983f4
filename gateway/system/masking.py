"""The values that must reach no reply or log, and the one way in which they are taken out of text.

A value is found as a whole token, under any mix of escapes. Values are indexed by their longest run of
letters and digits, so the cost of masking depends on the text and not on how many values there are.

A caller chooses their own credential, and could choose a text that others need to read. So a value with an
owner is left alone in the work that is `masking_for` anybody else.
"""

import re
import threading
import weakref
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import Any

from rushlight.gateway.system.escapes import MAX_ESCAPE, unescaped
from rushlight.gateway.system.steps import Steps, at_once, join_steps

MASK = "[secret]"
MIN_SECRET = 8  # Masking shorter values would garble ordinary text.
MAX_REMEMBERED = 4096

_STEP_CHARACTERS = 65_536
_STEP_VALUES = 2_000
_CONTEXT = 64  # Enough to read the escapes on either side of a value.
_FEW_WORDS = 12  # Up to here, searching for each word is faster than splitting the text.
_JOINED = re.compile(r"[A-Za-z0-9]{2}")
_SEPARATORS = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256))


class _Index:
    """Any thread may read it without the lock, since a reader copies what it walks."""

    def __init__(self) -> None:
        self.by_word: dict[str, Counter[str]] = {}
        self.longest = 0
        self.released: deque[set[str]] = deque()
        """A finalizer can run in the middle of anything, so it only leaves its spellings here."""
        self._lock = threading.RLock()

    def add(self, spellings: set[str]) -> None:
        with self._lock:
            for spelling in spellings:
                self.by_word.setdefault(_longest_word(spelling), Counter())[spelling] += 1
                self.longest = max(self.longest, len(spelling))
            self.sweep()

    def sweep(self) -> None:
        with self._lock:
            while self.released:
                for spelling in self.released.popleft():
                    holders = self.by_word[word := _longest_word(spelling)]
                    holders[spelling] -= 1
                    if not holders[spelling]:
                        del holders[spelling]
                    if not holders:
                        del self.by_word[word]

    def candidates(self, text: str) -> list[str]:
        """The spellings whose longest word is in `text`."""
        if len(self.by_word) <= _FEW_WORDS:
            words: Iterable[str] = [word for word in list(self.by_word) if word in text]
        else:
            words = {"", *filter(self.by_word.__contains__, _words(text))}
        return [spelling for word in words for spelling in list(self.by_word.get(word, ()))]


class _Work:
    """A context manager. `holds` are those that it has used, which last as long as it does."""

    __slots__ = ("_before", "holds", "owner")

    def __init__(self, owner: str | None) -> None:
        self.owner = owner
        self.holds: set[Hold] | None = set()

    def __enter__(self) -> None:
        self._before = _work.set(self)

    def __exit__(self, *_: object) -> None:
        self.holds = None  # A task that it started may live on, with this context.
        _work.reset(self._before)


_shared, _owned = _Index(), _Index()
_by_owner: weakref.WeakValueDictionary[str, _Index] = weakref.WeakValueDictionary()
_work: ContextVar[_Work | None] = ContextVar("masking", default=None)
_remembered: dict[tuple[str | None, str], "Hold"] = {}
_remembering = threading.Lock()


class Hold:
    """Its values are masked for as long as it exists, so whatever uses a credential keeps one."""

    def __init__(self, *values: str, owner: str | None = None) -> None:
        spellings = {
            spelling
            for value in values
            for written in (value, value.replace(" ", "+"))
            # What looks like an escape in a value is undone along with those around it.
            for spelling in (str(written), *(level.text for level in unescaped(written)))
            if len(value) >= MIN_SECRET and len(spelling) > MIN_SECRET // 2
        }
        self._indexes = [_shared] if owner is None else [_owned, _by_owner.setdefault(owner, _Index())]
        for index in self._indexes if spellings else ():
            index.add(spellings)
            weakref.finalize(self, index.released.append, spellings).atexit = False

    def __deepcopy__(self, memo: object) -> "Hold":
        return self  # pydantic copies defaults. A copy would not keep the values masked.


def masking_for(owner: str | None) -> AbstractContextManager[None]:
    """Within it, no other owner's values are masked. None is for what all callers read."""
    return _Work(owner)


@contextmanager
def masking_all() -> Iterator[None]:
    """Undoes `masking_for`, for a line of the log."""
    before = _work.set(None)
    try:
        yield
    finally:
        _work.reset(before)


def remember(*values: str, owner: str | None = None) -> None:
    """Masks tokens that may be echoed after their use has ended, until `MAX_REMEMBERED` others follow."""
    work = _work.get()
    with _remembering:
        for value in values:
            key = owner, value
            hold = _remembered[key] = _remembered.pop(key) if key in _remembered else Hold(value, owner=owner)
            if work and work.holds is not None:
                work.holds.add(hold)
        while len(_remembered) > MAX_REMEMBERED:
            del _remembered[next(iter(_remembered))]


def forget(value: str, owner: str) -> None:
    """Undoes `remember`, for what has turned out to be no credential."""
    with _remembering:
        _remembered.pop((owner, value), None)


def has_secrets() -> bool:
    """Whether there is anything to mask."""
    return bool((_shared.by_word or _owned.by_word) and _in_force())


def _in_force() -> list[_Index]:
    """The indexes that apply here, and are not empty."""
    if (work := _work.get()) is None:
        own: _Index | None = _owned
    else:
        own = None if work.owner is None else _by_owner.get(work.owner)
    found = []
    for index in (_shared, own) if own else (_shared,):
        if index.released:
            index.sweep()
        if index.by_word:
            found.append(index)
    return found


def mask(text: str) -> str:
    """`text` without any held value. JSON stays JSON. For long text on the event loop, see `mask_steps`."""
    return at_once(mask_steps(text))


def masked(value: Any) -> Any:
    """As `mask`, for every key and string in a JSON value. It is copied only if it holds a secret."""
    return at_once(masked_steps(value))


def mask_steps(text: str) -> Steps[str]:
    """`mask`, for `in_turns`."""
    if len(text) < MIN_SECRET or not (indexes := _in_force()):
        return text
    reach = max(indexes[0].longest, indexes[-1].longest) * MAX_ESCAPE + _CONTEXT
    step = max(_STEP_CHARACTERS, reach)
    pieces: list[str] = []
    done = 0  # All before this is in `pieces`, which stays empty until something is found.
    for first in range(0, len(text), step):
        if first:
            yield
        offset, last = max(first - _CONTEXT, 0), first + step
        found = []
        for start, end in _spans(text[offset : last + reach], indexes):
            start, end = start + offset, end + offset
            if first <= start < last:
                if start >= done:
                    found += [text[done:start], MASK]
                done = max(done, end)
        if found or pieces:
            pieces.append("".join([*found, text[done:last]]))
            done = max(done, last)
    return (yield from join_steps(pieces)) if pieces else text


def masked_steps(value: Any) -> Steps[Any]:
    """`masked`, for `in_turns`."""
    if not has_secrets():
        return value
    changed: dict[str, str] = {}
    work = 0
    for item in _walk(value):
        work += 1
        if isinstance(item, str) and len(item) >= MIN_SECRET:
            work += len(item) * _STEP_VALUES // _STEP_CHARACTERS
            if (safe := (yield from mask_steps(item))) != item:
                changed[item] = safe
        if work > _STEP_VALUES:
            work = 0
            yield
    return (yield from _replaced(value, changed)) if changed else value


def _walk(value: Any) -> Iterator[Any]:
    stack: list[Iterator[Any]] = [iter([value])]
    while stack:
        for item in stack[-1]:
            yield item
            if isinstance(item, dict | list):
                stack.append(chain(item, item.values()) if isinstance(item, dict) else iter(item))
                break
        else:
            stack.pop()


def _replaced(value: Any, changed: dict[str, str]) -> Steps[Any]:
    root = [value]
    stack: list[Any] = [root]
    work = 0
    while stack:
        copy = stack.pop()
        for place in list(copy) if isinstance(copy, dict) else range(len(copy)):
            item = copy[place]
            if isinstance(item, str):
                copy[place] = changed.get(item, item)
            elif isinstance(item, dict):
                copy[place] = {changed.get(key, key): member for key, member in item.items()}
                stack.append(copy[place])
            elif isinstance(item, list):
                copy[place] = item.copy()
                stack.append(copy[place])
            if not (work := (work + 1) % _STEP_VALUES):
                yield
    return root[0]


def _spans(text: str, indexes: list[_Index]) -> list[tuple[int, int]]:
    """Where held values stand, in order. No span ends or begins inside an escape."""
    levels = unescaped(text)
    spans = list(_tokens(text, indexes))
    for level in levels:
        spans = [*(level.inward(*span) for span in spans), *_tokens(level.text, indexes)]
    for level in reversed(levels):
        spans = [level.outward(*span) for span in set(spans)]
    return sorted(spans)


def _tokens(text: str, indexes: list[_Index]) -> Iterator[tuple[int, int]]:
    for spelling in [spelling for index in indexes for spelling in index.candidates(text)]:
        start = text.find(spelling)
        while start >= 0:
            end = start + len(spelling)
            if not ((start and _JOINED.match(text, start - 1)) or _JOINED.match(text, end - 1)):
                yield start, end
            start = text.find(spelling, start + 1)


def _words(text: str) -> list[str]:
    return text.encode("ascii", "replace").translate(_SEPARATORS).decode().split()


def _longest_word(text: str) -> str:
    return max(_words(text), key=len, default="")
