import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rushlight.catalogue.index import analysis
from rushlight.catalogue.index.keywords import KeywordIndex
from rushlight.catalogue.index.postings import build_postings
from rushlight.catalogue.index.query import Query
from rushlight.catalogue.index.spelling import Speller
from rushlight.catalogue.index.vectors import passage_vector
from rushlight.catalogue.search.ranker import Ranking
from rushlight.catalogue.text import clip, plain

WORDS = ["loan", "loans", "shelf", "member", "renew", "the", "überfällig", "東京"]
texts = st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)


def terms(text):
    return [analysis.term(word) for word in analysis.words(text)]


def test_spellings_of_a_word_are_one_term():
    assert terms("listOverdueLoans") == terms("listing the overdue_loan") == terms("LIST overdue-loans")
    assert terms("Überfällig") == terms("uberfallig") == terms("U\u0308berfa\u0308llig")


@given(st.lists(st.lists(texts, max_size=5), max_size=4), texts)
def test_scores_do_not_depend_on_how_operations_are_split_among_sources(sections, query):
    def index(groups):
        return KeywordIndex(
            [build_postings([[(text, 1, len(text))] for text in group])[0] for group in groups]
        )

    whole = index([[text for section in sections for text in section]])

    np.testing.assert_allclose(index(sections).match(terms(query)), whole.match(terms(query)), rtol=1e-5)


@given(st.lists(st.sampled_from([-np.inf, 0.5, 1, 2, 3]), max_size=60), st.integers(1, 8))
def test_best_first_is_a_stable_sort_of_the_hits(scores, expected):
    hits = [place for place, score in enumerate(scores) if score > -np.inf]

    found = list(Ranking(np.array(scores, np.float32), None).best_first(expected))

    assert found == sorted(hits, key=lambda place: -scores[place])


def test_only_source_and_tag_are_syntax():
    query = Query.parse('late AND "loans* Source:Lib tag:"Front Desk" https://x.example/tag:y')

    assert query == Query('late AND "loans* https://x.example/tag:y', ("lib",), ("front-desk",))


@given(st.text(), st.integers(3, 40))
def test_clipped_text_fits(text, size):
    assert len(clip(text, size).encode()) <= size


def test_markup_goes_and_placeholders_stay():
    text = "<p>See [the guide](https://x.example/a_(b)) for **all** of <code>a/**/b</code>.</p>\n"
    text += "Use <id> &amp; go."

    assert plain(text) == "See the guide for all of a/**/b. Use <id> & go."


def test_a_word_is_not_corrected_to_one_too_short_to_be_a_safe_guess():
    assert Speller(["lid lids"]).suggest("lidd") == ["lids"]


def test_a_passage_of_several_texts_has_their_mean_direction():
    axes = {
        "renew loan: Renew": np.array([1, 0], np.float32),
        "renew loan: Extend": np.array([0, 1], np.float32),
    }

    np.testing.assert_allclose(
        passage_vector("renewLoan\tRenew\tExtend", axes.__getitem__), [0.5**0.5] * 2, 1e-6
    )


def test_an_operation_holds_its_own_words_and_no_others_across_sources() -> None:
    sources = [["red fox", "blue", "red"], [], ["fox"], ["blue fox", "green", "red blue"]]
    index = KeywordIndex([build_postings([(text, 1.0, 0)] for text in texts)[0] for texts in sources])
    texts = [text for source in sources for text in source]
    for word in ("red", "blue", "green", "fox", "absent"):
        expected = [word in text.split() for text in texts]
        assert [index.holds(analysis.term(word), place) for place in range(len(texts))] == expected
        assert index.count(analysis.term(word)) == sum(expected)


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("bookId", "book id"),
        ("listPets", "pets"),
        ("POST", "post"),
        ("créerÉtape", "etape"),
        ("iPhone", "iphone"),
        ("zipCode", "zipcode"),
        ("IPv6", "ipv6"),
    ],
)
def test_a_word_is_found_whatever_its_capitals(written, typed):
    assert set(terms(typed)) <= set(terms(written))


@given(st.lists(st.lists(texts, max_size=5), max_size=4), st.sampled_from(WORDS))
def test_an_operation_holds_the_terms_of_its_own_text(sections, word):
    index = KeywordIndex([build_postings([[(text, 1, 0)] for text in group])[0] for group in sections])
    every = [text for section in sections for text in section]

    for term in terms(word):
        assert [index.holds(term, n) for n in range(len(every))] == [term in terms(text) for text in every]
