import pytest
from hypothesis import given
from hypothesis import strategies as st

from rushlight.catalogue import ToolError
from rushlight.catalogue.sealer import Sealer

OLD, NEW = b"o" * 32, b"n" * 32


def refused(sealer, token, purpose="search", owner="ana"):
    with pytest.raises(ToolError) as caught:
        sealer.open(token, purpose, owner)
    return caught.value.code, caught.value.message


def test_a_token_opens_only_for_its_owner_purpose_and_time(clock):
    sealer = Sealer([OLD], clock)
    token = sealer.seal(["books", 5], "search", "ana", 600)
    assert sealer.open(token, "search", "ana") == ["books", 5]

    answers = {refused(sealer, token, owner="ben"), refused(sealer, token, purpose="result")}
    clock.now += 601

    assert answers == {refused(sealer, token)}


def test_the_first_key_seals_and_all_keys_open():
    before, during, after = Sealer([OLD]), Sealer([NEW, OLD]), Sealer([NEW])
    old, new = before.seal(1, "search", "ana", 60), during.seal(2, "search", "ana", 60)

    assert during.open(old, "search", "ana") == 1
    assert after.open(new, "search", "ana") == 2
    assert refused(after, old)[0] == "invalid_cursor"


@given(st.data(), st.text(max_size=3))
def test_any_change_to_a_token_is_refused(data, replacement):
    sealer = Sealer([OLD])
    token = sealer.seal("books", "search", "ana", 60)
    at = data.draw(st.integers(0, 40))
    changed = token[:at] + replacement + token[at + data.draw(st.sampled_from([0, 1, 99])) :]

    assert changed == token or refused(sealer, changed)[0] == "invalid_cursor"
