from hypothesis import given, settings
from hypothesis import strategies as st

from keel.apps.text import carries, cut, escape_markdown, split, utf16_length

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)
texts = st.text(st.sampled_from("ab1 \n😀é&_*[#.\\"), max_size=120)
limits = st.integers(3, 40)


@quick
@given(texts, limits)
def test_split_loses_nothing_and_keeps_to_the_limit(text, limit):
    pieces = list(split(text, limit))
    assert "".join(pieces) == text
    assert all(0 < utf16_length(piece) <= limit for piece in pieces)


@quick
@given(texts, limits)
def test_cut_changes_only_what_is_too_long(text, limit):
    shown = cut(text, limit)
    assert utf16_length(shown) <= limit
    assert (shown == text) == (utf16_length(text) <= limit)


@quick
@given(texts)
def test_escaping_keeps_every_word(text):
    assert carries(escape_markdown(text), text)


def test_split_breaks_between_words():
    assert list(split("one two three four", 10)) == ["one two ", "three four"]


def test_carries_notices_a_word_changed_lost_or_moved():
    assert carries("see [acme.com](http://acme.com) **today**", "see acme.com today")
    assert not any(carries(seen, "seats fell 62") for seen in ("seats fell 26", "seats 62", "fell seats 62"))
