"""Every parser against its invariants, on generated input and on what the fuzzer has found."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import invariants, reading_invariants

CHECKS = invariants.CHECKS | reading_invariants.CHECKS
PIECES = invariants.PIECES | reading_invariants.PIECES


@pytest.mark.parametrize("name", CHECKS)
@settings(max_examples=200)
@given(data=st.data())
def test_any_input(name, data):
    pieces = st.lists(st.sampled_from(PIECES[name]) | st.binary(max_size=2), max_size=25)
    CHECKS[name](b"".join(data.draw(pieces)))
