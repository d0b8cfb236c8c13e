"""Train on some of the mail exactly as `train` does, and classify the rest."""

import tempfile
from typing import NamedTuple

import numpy as np

from spamfilter.config import Config
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import ConfigError
from spamfilter.evaluation.corpus import Corpus
from spamfilter.results import LABELS
from spamfilter.system.arrays import Floats, Integers


class Holdout(NamedTuple):
    """The places of the messages to learn, and of those to score afterwards."""

    learned: Integers
    tested: Integers


def split_in_time(corpus: Corpus, share: float) -> Holdout:
    """Learn the earliest share of the mail. A later copy goes with its original."""
    is_early = corpus.originals < int(share * len(corpus))
    sides = Holdout(is_early.nonzero()[0], (~is_early).nonzero()[0])
    for side, places in zip(("earlier", "later"), sides, strict=True):
        for label, name in enumerate(LABELS):
            if label not in corpus.labels[places]:
                raise ConfigError(
                    f"The {side} side of the split holds no {name}. "
                    "Move the split, or use --folds, which takes no account of time."
                )
    return sides


def deal_folds(corpus: Corpus, count: int) -> list[Holdout]:
    """Deal each class evenly into folds, the same way every time. Copies share a fold."""
    folds = np.zeros(len(corpus), np.int64)
    shuffled = np.random.default_rng(0).permutation(corpus.distinct)
    for label, name in enumerate(LABELS):
        places = shuffled[corpus.labels[shuffled] == label]
        if len(places) < count:
            raise ConfigError(
                f"{count} folds need {count} different {name} messages; there are {len(places)}."
            )
        folds[places] = np.arange(len(places)) % count
    folds = folds[corpus.originals]
    return [Holdout((folds != n).nonzero()[0], (folds == n).nonzero()[0]) for n in range(count)]


def train_and_score(
    corpus: Corpus, sides: Holdout, config: Config, classifier: str = "fielded", workers: int = 1
) -> Floats:
    """Return the scores of the tested messages, from a model in a temporary home folder."""
    ham, spam = (
        map(corpus.raw, sides.learned[corpus.labels[sides.learned] == label]) for label in (0, 1)
    )
    with (
        tempfile.TemporaryDirectory(prefix="spamfilter-") as home,
        SpamFilter(home, config=config._replace(store=""), workers=workers) as scratch,
    ):
        scratch.retrain(classifier)
        scratch.learn(ham, spam, stemming=corpus.stemming)
        results = scratch.classify_many(map(corpus.raw, sides.tested))
        return np.array([result.score for result in results], np.float64)
