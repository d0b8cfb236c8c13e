"""Whole counts are kept in 32 bits."""

import numpy as np
import pytest

from spamfilter.bayes.counts import MAX_WHOLE_COUNT, Counts
from spamfilter.errors import SpamfilterError


def test_a_count_reaches_its_limit_exactly_and_never_wraps_around():
    counts, column, field = Counts(2, whole=True), np.array([1]), np.array([0])
    counts.add(column, field, np.array([[MAX_WHOLE_COUNT], [1.0]]))
    with pytest.raises(SpamfilterError, match="limit"):
        counts.add(column, field, np.array([[1.0], [0.0]]))
    assert counts.of(column).tolist() == [[MAX_WHOLE_COUNT], [1]]
