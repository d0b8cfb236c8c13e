"""From a verdict back to its reasons."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from spamfilter.engine.model import Model
from spamfilter.features.fields import FIELD_NAMES
from spamfilter.features.spelling import Spelling
from spamfilter.features.vectors import Vectors
from spamfilter.message.fields import Fields
from spamfilter.results import Clue, Explanation, Result
from spamfilter.system.arrays import Floats, Integers, first_of_each, sums_by_cell


def explain(
    model: Model,
    batch: Sequence[Fields],
    vectors: Vectors,
    stemming: str | None,
    results: Sequence[Result],
    max_clues: int | None,
) -> list[Explanation]:
    """Take each score apart. `max_clues` keeps only about that many of the strongest each way."""
    spelling = Spelling(batch, stemming)
    votes, baselines = model.votes(vectors)
    width = len(FIELD_NAMES)
    shares = sums_by_cell(vectors.rows * width + spelling.fields, votes, vectors.size * width)
    entries, sums = _by_place(spelling, votes)
    if max_clues:
        kept = _strongest(vectors.rows.take(entries), sums, max_clues)
        entries, sums = entries.take(kept), sums.take(kept)
    merged: list[defaultdict[tuple[str, str], float]] = [defaultdict(float) for _ in batch]
    rows, fields = vectors.rows.take(entries).tolist(), spelling.fields.take(entries).tolist()
    for row, field, text, vote in zip(
        rows, fields, spelling.texts(entries), sums.tolist(), strict=True
    ):
        merged[row][FIELD_NAMES[field], text] += vote
    by_field = shares.reshape(-1, width).tolist()
    return [
        Explanation(result, result.score, {}, [])
        if result.reason
        else Explanation(result, baseline, dict(zip(FIELD_NAMES, row, strict=True)), _clues(found))
        for result, baseline, row, found in zip(
            results, baselines.tolist(), by_field, merged, strict=True
        )
    ]


def _by_place(spelling: Spelling, votes: Floats) -> tuple[Integers, Floats]:
    """Add up the votes of the fragments of each word. Return one entry for each, and the sums."""
    voters = votes.nonzero()[0]
    places = (spelling.starts << 32 | spelling.ends).take(voters)
    order = places.argsort()
    firsts = first_of_each(places.take(order)).nonzero()[0]
    entries = voters.take(order)
    return entries.take(firsts), np.add.reduceat(votes.take(entries), firsts)


def _strongest(rows: Integers, votes: Floats, count: int) -> Integers:
    """Return the places of each row's lowest and highest votes."""
    order: Integers = (rows + np.arctan(votes) / 4).argsort()
    sizes = np.bincount(rows)
    ranks = np.arange(len(rows)) - (sizes.cumsum() - sizes).repeat(sizes)
    return order.compress((ranks < count) | (ranks >= sizes.repeat(sizes) - count))


def _clues(votes: dict[tuple[str, str], float]) -> list[Clue]:
    clues = [Clue(field, text, vote) for (field, text), vote in votes.items() if vote]
    return sorted(clues, key=lambda clue: -abs(clue.log_odds))
