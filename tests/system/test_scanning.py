"""The vector instructions' scans against Python's own. Splitting an mbox rests on them."""

from hypothesis import given
from hypothesis import strategies as st

from spamfilter.system import scanning

NEEDLES = [b"\n\n", b"\nFrom ", b">From ", b"\n--" + b"boundary" * 9]
# Pieces of needles, set at every distance from the edge of a 64-byte register.
pieces = st.builds(
    lambda gap, needle, cut: b"\xff" * gap + needle[:cut],
    st.integers(0, 130),
    st.sampled_from(NEEDLES),
    st.none() | st.integers(0, 8),
)
texts = st.lists(pieces | st.binary(max_size=3), max_size=8).map(b"".join)


@given(texts, st.sampled_from(NEEDLES), st.integers(0, 300), st.integers(0, 1000))
def test_find(data, needle, start, end):
    assert scanning.find(data, needle, start) == data.find(needle, start)
    assert scanning.find(data, needle, 0, end) == data.find(needle, 0, end)
    assert scanning.replace(data, needle, b"new") == data.replace(needle, b"new")


@given(texts | st.binary(), st.binary(min_size=256, max_size=256))
def test_translate(data, table):
    assert scanning.translate(data, table) == data.translate(table)
