"""Stored models depend on the hash, so it is held to its description in docs/tokens.md."""

from spamfilter.features.fields import FIELD_NAMES, FIELDS
from spamfilter.features.tokens import MAX_FIELDS
from spamfilter.features.vectors import vectorize
from tests.support.tokens import read_fields

A, B, C = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
WORD = 1 << 64


def mix(x):
    y = x * A % WORD
    return (y ^ y >> 32) * B % WORD


def value(word):
    first, last = (int.from_bytes(part, "little") for part in (word[:8], word[-8:]))
    return first + (mix(last) + len(word) * C if len(word) > 8 else 0)


def test_tokens_are_as_documented():
    raw = "From: Desk <a1@b.org>\nSubject: Unbelievable\n\nCaf\xe9!\n".encode()
    tokens = set(vectorize([read_fields(raw)]).tokens.tolist())
    cafe = value("cafe\u0301".encode())
    expected = [
        (2, "sender", value(b"desk")),
        (6, "subject", value(b"unbelievable")),
        (9, "body", cafe),
        (9, "body", value(b"\x01")),
        (10, "fragments", value(b"le\0c")),
        (11, "style", value(b" <a0@")),
        (12, "phrases", mix(value(b"unbelievable")) * C + cafe),
    ]
    for number, name, each in expected:
        assert FIELD_NAMES[number] == name
        assert number << 36 | mix(each) >> 28 in tokens, name


def test_fields_are_numbered_in_order_and_fit_in_a_token():
    assert [field.number for field in FIELDS] == list(range(len(FIELDS)))
    assert len(FIELDS) <= MAX_FIELDS
