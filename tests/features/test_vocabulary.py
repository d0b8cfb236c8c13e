"""The vocabulary against a dict."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.features.tokens import TOKEN_BITS
from spamfilter.features.vocabulary import UNKNOWN, Vocabulary

# Tokens that share their low bits fight for one slot: the first, or the last, which wraps around.
crowded = st.builds(
    lambda high, low: high << 24 | low, st.integers(0, 30), st.sampled_from([0, 1, 2**24 - 1])
)
some = st.lists(crowded | st.integers(0, 2**TOKEN_BITS - 1), max_size=40)
enough_to_grow = st.integers(0, 9).map(
    lambda seed: np.random.default_rng(seed).integers(2**TOKEN_BITS, size=100 * seed).tolist()
)


@given(st.lists(some | enough_to_grow, max_size=8))
def test_it_behaves_as_a_dict(batches):
    vocabulary, columns = Vocabulary(), {}
    for batch in (list(dict.fromkeys(each)) for each in batches):
        tokens = np.array(batch, np.uint64)
        assert vocabulary.find(tokens).tolist() == [columns.get(each, UNKNOWN) for each in batch]
        for token, column in zip(batch, vocabulary.add(tokens).tolist(), strict=True):
            assert columns.setdefault(token, column) == column
    assert sorted(columns.values()) == list(range(1, vocabulary.width))
    assert vocabulary.find(np.array(list(columns), np.uint64)).tolist() == list(columns.values())
    assert vocabulary.tokens[list(columns.values())].tolist() == list(columns)
