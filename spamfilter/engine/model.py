"""A model in memory: a classifier, and the counts that it scores by."""

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np

from spamfilter.bayes.counts import Counts
from spamfilter.engine import combiner
from spamfilter.engine.classifiers import Classifier, Knowledge, Scoring, Tokenizers
from spamfilter.engine.cutoffs import caution
from spamfilter.engine.overrulings import Overrulings, source_entries
from spamfilter.features.fields import FIELDS
from spamfilter.features.tokens import field_of
from spamfilter.features.vectors import Vectors
from spamfilter.features.vocabulary import Vocabulary
from spamfilter.results import Label
from spamfilter.store.entries import Entry
from spamfilter.system.arrays import Floats, Integers, Tokens, sums_by_cell

_MAINSTAYS = 4


class Model:
    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.vocabulary = Vocabulary()
        self.counts = Counts(2, len(FIELDS), whole=True, with_spread=classifier.counts_messages)
        self.tokenizers: Tokenizers = ()
        self.coefficients = combiner.PRIOR
        self.overrulings = Overrulings()
        self.site: Model | None = None
        """For a user's model, the site's, which its counts are added to."""

    @property
    def messages(self) -> Floats:
        """How many ham and spam stand behind its scores."""
        return (
            self.counts.messages + self.site.counts.messages if self.site else self.counts.messages
        )

    @property
    def is_trained(self) -> bool:
        return bool(self.messages.all())

    def score(self, vectors: Vectors) -> Scoring:
        scores, measures = self.classifier.score(vectors, self.knowledge(vectors.tokens))
        return Scoring(self.overrule(vectors, scores), measures)

    def votes(self, vectors: Vectors) -> tuple[Floats, Floats]:
        """Return each entry's part of its message's score, and the part that no token gives."""
        votes, baselines = self.classifier.votes(vectors, self.knowledge(vectors.tokens))
        scores = baselines + np.bincount(vectors.rows, votes, vectors.size)
        # What a person has said is credited to the message's source, if it has one.
        shifts, sources = self.overrule(vectors, scores) - scores, source_entries(vectors)
        votes[sources] += shifts[vectors.rows[sources]]
        shifts[vectors.rows[sources]] = 0
        return votes, baselines + shifts

    def overrule(self, vectors: Vectors, scores: Floats) -> Floats:
        """Apply the overrulings of a site's owner, and then those of its user."""
        if self.site:
            scores = self.site.overrule(vectors, scores)
        if not (self.overrulings and self.is_trained):
            return scores
        # The textbook classifiers keep to Bayes' rule for all other mail.
        if self.classifier.is_calibrated:
            # In a model that stands alone, the ham from a source is its owner's word too.
            is_users = self.site is not None
            scores = self.overrulings.shift_sources(vectors, scores, junks_sources=is_users)
        return self.overrulings.pin(vectors, scores, caution(*self.messages.tolist()))

    def score_unlearned(self, vectors: Vectors, classes: Integers, weights: Integers) -> Floats:
        """Score each message as if it alone had not been counted in."""
        size, tokens, places, rows, repeats = vectors
        known = self.knowledge(tokens)
        counts = known.counts.take(places, axis=1)
        entries = np.arange(len(rows))
        counts[classes.take(rows), entries] -= weights.take(rows)
        # Each message now has counts of its own, so no two can share a token.
        apart = Vectors(size, tokens.take(places), entries, rows, repeats)
        scores = self.classifier.score(apart, known._replace(counts=counts)).scores
        # Where mail is much alike, a few messages carry a whole class. Nothing can judge those.
        carried = weights * np.bincount(rows, minlength=size)
        scores[_MAINSTAYS * carried > known.totals.field_totals.sum(axis=1).take(classes)] = 0
        return self.overrule(vectors, scores)

    def knowledge(self, tokens: Tokens, found: Integers | None = None) -> Knowledge:
        """Until both classes have been learned, no token counts."""
        columns = self.vocabulary.find(tokens) if found is None else found
        counts = self.counts.of(columns) if self.is_trained else np.zeros((2, len(columns)))
        if not self.site:
            return Knowledge(counts, self.counts, self.tokenizers, self.coefficients)
        shared = self.site.knowledge(tokens)
        totals = copy(shared.totals)
        totals.messages = self.messages
        totals.field_totals = totals.field_totals + self.counts.field_totals
        tokenizers = shared.tokenizers + self.tokenizers
        return Knowledge(shared.counts + counts, totals, tokenizers, shared.coefficients)

    def count_entries(self, vectors: Vectors, entries: Sequence[Entry], sign: int = 1) -> None:
        """Count messages whose weights are settled in, or out."""
        self.count_messages([(entry.label, entry.tokenizer) for entry in entries], sign)
        weights = np.array([sign * entry.weight for entry in entries], np.int64)
        classes = classes_of(entry.label for entry in entries)
        self.count_tokens(vectors, classes, weights)
        self.overrulings.count(
            vectors, classes, np.array([sign * entry.overrules for entry in entries])
        )

    def count_messages(self, messages: Iterable[tuple[Label, int]], sign: int = 1) -> None:
        """Count messages in, or out, each given as its label and the version of its tokenizer."""
        rows = {version: [ham, spam] for version, ham, spam in self.tokenizers}
        for (label, version), count in Counter(messages).items():
            is_spam = int(label == "spam")
            rows.setdefault(version, [0, 0])[is_spam] += sign * count
            self.counts.messages[is_spam] += sign * count
        self.tokenizers = tuple(
            (version, ham, spam) for version, (ham, spam) in sorted(rows.items()) if ham or spam
        )

    def count_tokens(
        self, vectors: Vectors, classes: Integers, weights: Integers, found: Integers | None = None
    ) -> None:
        """Count a batch's tokens in. Negative weights take them out again, exactly.

        A caller that has just looked the tokens up can hand over the columns that it `found`.
        """
        if not weights.any():
            return
        amounts = weights.astype(np.float64).take(vectors.rows)
        if self.classifier.counts_repeats:
            amounts *= vectors.repeats
        width = len(vectors.tokens)
        cells = (classes * width).take(vectors.rows)
        cells += vectors.places
        sums = sums_by_cell(cells, amounts, 2 * width).reshape(2, -1)
        counted = (sums[0].astype(bool) | sums[1].astype(bool)).nonzero()[0]
        tokens = vectors.tokens.take(counted)
        columns = self.vocabulary.add(tokens, None if found is None else found.take(counted))
        self.counts.reserve(self.vocabulary.width)
        self.counts.add(columns, field_of(tokens), sums.take(counted, axis=1))


def classes_of(labels: Iterable[Label]) -> Integers:
    """Return each label's place on an array's axis of classes."""
    return np.array([label == "spam" for label in labels], np.int64)
