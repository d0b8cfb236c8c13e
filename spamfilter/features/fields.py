"""The table of fields: each kind of evidence that a message is cut into.

To add a field, append a row with the next number, raise TOKENIZER_VERSION, and give that as the
row's `since`. Stored models depend on the numbers, so a row is never removed or renumbered.
"""

from typing import Literal, NamedTuple

from spamfilter.features.alphabets import HOSTS, NAMES, PROSE, SHAPES

# Rises with each release that gives some message other tokens. Known mail is then read afresh.
TOKENIZER_VERSION = 2


class Field(NamedTuple):
    number: int
    name: str
    source: str
    """The text of `Fields` that words are cut from, or the field that runs or pairs are."""
    limit: int
    """How many bytes are read or, of pairs, how many are taken."""
    alphabet: bytes = b""
    cut: Literal["words", "runs", "pairs"] = "words"
    run_bytes: int = 0
    weight: float = 1
    """Its say in a message's plain score."""
    since: int = 1
    """The first version of the tokenizer that had it."""


FIELDS = (
    Field(0, "route", "route", 800, HOSTS),
    Field(1, "origin", "origin", 200, HOSTS),
    Field(2, "sender", "sender", 200, NAMES, weight=0.5),
    Field(3, "addresses", "addresses", 400, NAMES),
    Field(4, "headers", "headers", 1000, NAMES),
    Field(5, "layout", "layout", 800, HOSTS),
    Field(6, "subject", "untagged_subject", 300, PROSE),
    Field(7, "links", "links", 700, NAMES, weight=0.5),
    Field(8, "structure", "structure", 700, NAMES, weight=0.5),
    Field(9, "body", "body", 5000, PROSE, weight=3.5),
    Field(10, "fragments", "body", 200, PROSE, cut="runs", run_bytes=4, weight=2),
    Field(11, "style", "addresses", 80, SHAPES, cut="runs", run_bytes=5),
    Field(12, "phrases", "body", 400, cut="pairs", weight=2),
    Field(13, "facts", "facts", 600, NAMES, weight=2, since=2),
    Field(14, "names", "sender", 80, HOSTS, cut="runs", run_bytes=4, since=2),
    # It has no say in the score, and is there for corrections to be counted against.
    Field(15, "source", "source", 8, NAMES, weight=0, since=2),
)
FIELD_NAMES = tuple(field.name for field in FIELDS)
HEADER_FIELDS = tuple(
    field.name for field in FIELDS if field.source not in ("links", "structure", "body")
)
WORD_FIELDS, RUN_FIELDS, PAIR_FIELDS = (
    tuple(field for field in FIELDS if field.cut == cut) for cut in ("words", "runs", "pairs")
)
