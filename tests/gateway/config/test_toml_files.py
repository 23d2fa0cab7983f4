from pathlib import Path

import pytest

from rushlight.gateway.config.toml_files import parse_toml
from rushlight.gateway.errors import ConfigError


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a\u00a0= 1", "no-break space"),
        ("a =\u00a01", "no-break space"),
        ("\u00a0 a = 1", "no-break space"),
        ("a = 1\u00a0", "no-break space"),
        ("a = [1,\u202f2]", "narrow no-break space"),
        ("[a\u200b]", "zero width space"),
        ("a = \u201cb\u201d", "left double quotation mark"),
    ],
)
def test_a_character_that_only_looks_right_is_named(line, cause):
    with pytest.raises(ConfigError, match=f"line 2.* is a {cause}"):
        parse_toml(f"# First\r\n{line}\r\n", Path("rushlight.toml"))


def test_one_inside_a_string_is_not_blamed():
    with pytest.raises(ConfigError, match=r"column \d+\)$"):
        parse_toml('a = "b\u00a0c" d\n', Path("rushlight.toml"))
