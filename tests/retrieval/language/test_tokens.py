import struct

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from expmem.retrieval.index.turn_traits import traits
from expmem.retrieval.language import key_parts
from expmem.retrieval.language.passages import PASSAGE_BYTES, byte_length, passages
from expmem.retrieval.language.tokens import code_of, codes, terms

ANY_TEXT = st.text(st.one_of(st.characters(), st.sampled_from("aB_-+#./ \n缓存。\ud800")), max_size=200)
quick = settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


@quick
@given(ANY_TEXT)
def test_a_text_is_indexed_under_the_terms_by_which_it_is_searched(text):
    found = terms(text)
    assert codes(text) == struct.pack(f"<{len(found)}I", *map(code_of, found))
    assert all(found)


@quick
@given(ANY_TEXT, ANY_TEXT)
def test_a_words_terms_do_not_depend_on_its_neighbours(first, second):
    assert terms(f"{first}\n{second}") == terms(first) + terms(second)


@quick
@given(ANY_TEXT, st.integers(1, 30))
def test_passages_lose_nothing_and_fit_the_model(text, times):
    found = passages(text * times)
    assert "".join(found) == text * times
    assert max(map(byte_length, found)) <= max(PASSAGE_BYTES, 4 * 290)


@quick
@given(ANY_TEXT, st.integers(1, 30))
def test_any_prompt_or_error_has_at_most_three_parts(text, times):
    assert len(key_parts.of_prompt(text * times)) <= 3
    assert len(key_parts.of_error(text * times)) <= 3


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("fetchUserProfile", "fetch_user_profile"),
        ("HTTPServer", "http_server"),
        ("Café", "cafe"),
        ("cafe\u0301", "café"),
        ("ＡＰＩ１２", "api12"),
        ("built caches", "building cache"),
        ("kept", "keeps"),
    ],
)
def test_spellings_of_one_word_agree(one, other):
    assert terms(one) == terms(other)


@pytest.mark.parametrize(
    ("one", "other"), [("C++", "C"), ("C#", "C"), ("C++", "C#"), ("us", "using"), ("5432", "5433")]
)
def test_different_words_stay_apart(one, other):
    assert not set(terms(one)) & set(terms(other))


@pytest.mark.parametrize(
    ("text", "tells_time", "specifics"),
    [
        ("we moved it last week", True, 0),
        ("a weekly job, every holiday", False, 0),
        ("上个月改的", True, 0),
        ("周围的代码", False, 0),
        ("in 2023, port 8080", True, 2),
        ('run `make` in New York, "now"', False, 4),
        ("we flew to New York", False, 1),
        ("Thanks again Mel! Good", False, 0),
    ],
)
def test_what_kind_of_turn_a_text_is(text, tells_time, specifics):
    found = traits(text, None)
    assert (found["tells_time"], found["specifics"]) == (tells_time, specifics)
    logged = traits(text, None, is_logged=True)
    assert (logged["tells_time"], logged["specifics"]) == (False, 2)


@quick
@given(st.from_regex(r"[A-Za-zé]{1,3}[a-z]{0,70}[.,:;]{0,2}", fullmatch=True))
def test_a_plain_word_has_the_terms_that_it_has_in_brackets(word):
    assert terms(word) == terms(f"({word})")
