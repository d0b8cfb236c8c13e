"""All that the screen shows of one message, made ready in the background."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from spamfilter.accounts.answers.review import ReviewList
from spamfilter.accounts.rounds.copies import Copy
from spamfilter.cli.review.plain_text import body_text
from spamfilter.cli.summary import summarize
from spamfilter.features.folding import fold, stemmer
from spamfilter.message.body import first_charset
from spamfilter.message.decoding import decode_header
from spamfilter.message.fields import MAX_READ_BYTES
from spamfilter.message.headers import plain_lines, split_headers, squeeze
from spamfilter.message.mime import walk
from spamfilter.results import Clue, Label
from spamfilter.system.display import printable

WORDS_EACH_WAY = 6
CLUES_EACH_WAY = 5
_WORDS = ("subject", "body", "fragments")
_WORDING = (*_WORDS, "phrases")
# A word is marked only if it has this share of the heaviest one's weight.
_LEAST_SHARE = 0.15
_MAX_HEADER_BYTES = 600
_MAX_FILES = 10
# Not `\w`, which stops at an accent or a vowel sign.
_WORD = re.compile(r"[^\x00-/:-@\[-^`{-\xbf\u2010-\u206f]+")


class Marked(NamedTuple):
    text: str
    marks: list[tuple[int, int, Label]]
    """Where each word that weighed most starts and ends, and which way it points."""


class Page(NamedTuple):
    """Every text in it is printable."""

    subject: Marked
    files: str
    headers: dict[str, str]
    body: Marked
    summary: str
    clues: dict[Label, list[Clue]]


def make_page(review_list: ReviewList, copy: Copy) -> Page:
    raw = review_list.message(copy)
    explanation = review_list.spam_filter.explain(raw)
    names, values, body = split_headers(plain_lines(raw[:MAX_READ_BYTES]))
    parts = walk(names, values, body)

    def read(value: bytes) -> str:
        text = decode_header(squeeze(value, _MAX_HEADER_BYTES), first_charset(parts))
        return " ".join(printable(text).split())

    headers = {
        name: read(values[names.index(key)])
        for name in ("To", "Reply-To", "Date")
        if (key := name.lower().encode()) in names
    }
    files = [read(part.content.filename) for part in parts if part.content.filename]
    status = review_list.spam_filter.status()
    spell = stemmer(status.stemming) if status.stemming else fold
    labels = _heaviest_words(explanation.clues)
    subject, text = (
        Marked(each, list(_marks(each, labels, spell)))
        for each in (printable(explanation.result.subject), body_text(parts))
    )
    result = explanation.result
    summary = (
        f"Not scored: {result.reason}. {status.advice or ''}"
        if result.is_unscored
        else summarize(explanation)
    )
    return Page(
        subject,
        ", ".join(files[:_MAX_FILES]),
        headers,
        text,
        printable(summary),
        _strongest(explanation.clues),
    )


def _strongest(clues: list[Clue]) -> dict[Label, list[Clue]]:
    """Add up the clues that read the same, since a word counts in several fields."""
    sums: defaultdict[tuple[str, str], float] = defaultdict(float)
    for field, text, log_odds in clues:
        sums["wording" if field in _WORDING else field, printable(text)] += log_odds
    merged = [Clue(*key, sums[key]) for key in sorted(sums, key=lambda key: -abs(sums[key]))]
    return {
        "ham": [clue for clue in merged if clue.log_odds <= -0.005][:CLUES_EACH_WAY],
        "spam": [clue for clue in merged if clue.log_odds >= 0.005][:CLUES_EACH_WAY],
    }


def _heaviest_words(clues: list[Clue]) -> dict[str, Label]:
    weights: defaultdict[str, float] = defaultdict(float)
    for clue in clues:
        words = _WORD.findall(clue.text) if clue.field in _WORDS else []
        for word in words:
            weights[word] += clue.log_odds / len(words)
    ranked = sorted(weights, key=lambda word: -abs(weights[word]))
    labels: dict[str, Label] = {}
    counts: Counter[Label] = Counter()
    for word in ranked:
        label: Label = "spam" if weights[word] > 0 else "ham"
        counts[label] += 1
        is_heavy = abs(weights[word]) > _LEAST_SHARE * abs(weights[ranked[0]])
        if is_heavy and counts[label] <= WORDS_EACH_WAY:
            labels[word] = label
    return labels


def _marks(
    text: str, labels: Mapping[str, Label], spell: Callable[[str], str]
) -> Iterator[tuple[int, int, Label]]:
    for word in _WORD.finditer(text):
        # Scripts without spaces are cut into pairs of characters.
        tokens = unicodedata.normalize("NFC", spell(word[0])).lower().split()
        for token in labels.keys() & tokens:
            if len(tokens) == 1:
                yield *word.span(), labels[token]
            else:
                for found in re.finditer(re.escape(token), word[0], re.IGNORECASE):
                    yield word.start() + found.start(), word.start() + found.end(), labels[token]
