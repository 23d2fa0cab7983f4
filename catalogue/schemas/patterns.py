"""What the engine makes of a schema's regular expressions."""

import re
from functools import lru_cache

import jsonschema_rs

LINEAR = jsonschema_rs.RegexOptions()
BACKTRACKING = jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000)
"""This too runs in linear time on each pattern that has no look-around or back-reference."""

_TOKEN = re.compile(
    r"\\[pPu]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\{(?:\d*,)?(?P<times>\d{1,9}),?\}|.", re.DOTALL
)


@lru_cache(maxsize=1_024)
def compiles(pattern: str, *, linear: bool) -> bool:
    """Whether that one of the two engines takes it."""
    try:
        jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=LINEAR if linear else BACKTRACKING)
    except ValueError:
        return False
    return True


def is_linear(pattern: str) -> bool:
    """False if it may need to backtrack. Most patterns show that they do not without being compiled."""
    return not re.search(r"\(\?[^:]|\\[1-9k]|[*+?}]\+", pattern) or compiles(pattern, linear=True)


def states(pattern: str) -> int:
    """Its length with every count written out, as `a{3}` is `aaa`. Matching is linear in that too."""
    groups, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token["times"]:
            groups[-1] += last * max(int(token["times"]) - 1, 0)
        elif token[0] == "(":
            groups.append(0)
        else:
            last = min(groups.pop(), 10**9) if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)
