"""Text to tokens to vectors."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem.snowball import SnowballStemmer

from spamfilter.features.fields import FIELD_NAMES
from spamfilter.features.folding import fold, stemmer
from spamfilter.features.packing import pack, unpack
from spamfilter.features.spelling import spell_tokens
from spamfilter.features.tokens import field_of
from spamfilter.features.vectors import MAX_ROWS, vectorize
from spamfilter.message.fields import Fields

EMPTY = Fields(*[""] * len(Fields._fields))
texts = st.text(max_size=30) | st.text("ab 語", max_size=30)
fields = st.builds(
    lambda subject, body: EMPTY._replace(untagged_subject=subject, body=body), texts, texts
)


@given(st.lists(st.text("abc", min_size=2, max_size=14), max_size=40))
def test_repeats_are_those_of_a_counter(words):
    message = EMPTY._replace(body=" ".join(words))
    vectors, spellings = vectorize([message]), spell_tokens(message, None)
    in_body = field_of(vectors.tokens) == FIELD_NAMES.index("body")
    spelled = [spellings[token] for token in vectors.tokens[in_body].tolist()]
    assert dict(zip(spelled, vectors.repeats[in_body].tolist(), strict=True)) == Counter(words)


@given(st.lists(fields, max_size=5))
def test_a_batch_is_its_messages_one_by_one_and_survives_packing(batch):
    vectors = vectorize(batch)
    packed = pack(batch)
    assert packed == [pack([message])[0] for message in batch]
    assert all(map(np.array_equal, unpack(packed), vectors))


def test_a_batch_can_be_as_large_as_its_rows_allow():
    packed = pack([EMPTY._replace(body="word")])
    assert unpack(packed * MAX_ROWS).rows.max() == MAX_ROWS - 1
    with pytest.raises(ValueError, match="at most"):
        unpack(packed * (MAX_ROWS + 1))


def test_a_word_is_another_token_in_another_field():
    subject, body = (
        vectorize([EMPTY._replace(**{name: "word"})]) for name in ("untagged_subject", "body")
    )
    assert set(subject.tokens) - set(body.tokens)


@given(st.text(st.characters()))
def test_any_text_folds_to_utf8_even_with_lone_surrogates(text):
    assert fold(text + "\ud800").encode().endswith(b" ")


@pytest.mark.parametrize("language", SnowballStemmer.languages)
@given(text=st.text("aeinsy'éßıİаяйьالوهةن ", max_size=12) | st.text(max_size=8))
def test_no_word_stops_a_stemmer(language, text):
    assert bool(stemmer(language)(text + " 7").split())
