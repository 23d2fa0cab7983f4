import re

from hypothesis import given
from hypothesis import strategies as st

from rushlight.catalogue.names import derive_source_name, is_source_name, operation_names
from rushlight.catalogue.operation import Entry

own_names = st.lists(st.text(max_size=90) | st.sampled_from(["a/b", "a.b", "a_b", "x" * 80]), max_size=12)


def entries(names):
    return [Entry(own_name=name, origin=f"GET /{n}") for n, name in enumerate(names)]


@given(own_names, st.sampled_from(["s", "s" * 40]))
def test_names_are_portable_unique_and_carry_their_source(names, source):
    made = operation_names(source, entries(names))

    assert len(set(made)) == len(names)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) and name.startswith(f"{source}_") for name in made)


@given(own_names, st.randoms())
def test_reordering_a_document_renames_nothing(names, random):
    listed = entries(names)
    shuffled = random.sample(listed, len(listed))

    def by_origin(given):
        return dict(zip((entry.origin for entry in given), operation_names("s", given), strict=True))

    assert by_origin(shuffled) == by_origin(listed)


@given(st.text(max_size=80) | st.just("read"))
def test_any_text_gives_a_valid_source_name(text):
    assert is_source_name(derive_source_name(text))


def test_source_names_keep_what_can_be_read():
    assert derive_source_name("Växjö_billing v2") == "Vaxjo-billing-v2"
    assert derive_source_name("注文") != derive_source_name("在庫")
