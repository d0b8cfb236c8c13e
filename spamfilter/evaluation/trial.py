"""One way of testing one corpus, and the scores that each classifier gets by it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from spamfilter.config import Config
from spamfilter.engine.classifiers import CLASSIFIERS
from spamfilter.engine.cutoffs import cutoffs
from spamfilter.engine.verdicts import decide
from spamfilter.errors import ConfigError
from spamfilter.evaluation.corpus import Corpus
from spamfilter.evaluation.holdout import Holdout, train_and_score
from spamfilter.evaluation.metrics import Figures, summarize
from spamfilter.evaluation.replay import Replay, replay
from spamfilter.results import LABELS
from spamfilter.system.arrays import Floats, Integers
from spamfilter.system.parallel import ordered_map

BASELINE = "logistic regression"


class Comparison(NamedTuple):
    """The scores of the tested messages, by name."""

    classifiers: dict[str, Floats]
    combiners: dict[str, Floats]


class Trial:
    """Tests on each of the `holdouts` or, without any, by replay."""

    def __init__(
        self,
        corpus: Corpus,
        config: Config,
        holdouts: list[Holdout] | None = None,
        workers: int = 1,
    ) -> None:
        for label, name in enumerate(LABELS):
            if label not in corpus.labels:
                raise ConfigError(f"There is no {name} to test on. It takes both ham and spam.")
        self.corpus = corpus
        self.config = config
        self.holdouts = holdouts or []
        self._workers = workers
        self.tested = np.arange(len(corpus))
        if holdouts:
            self.tested = np.sort(np.concatenate([each.tested for each in holdouts]))
        self.labels = corpus.labels[self.tested]
        # An index lists arrivals. A message that is in two folders arrived only once, and must not
        # be scored by a model that has learned it.
        self._scored_as = self.tested if corpus.in_order else corpus.originals[self.tested]

    @cached_property
    def fielded_replay(self) -> Replay:
        return replay(self.corpus)

    def scores(self, classifier: str, workers: int | None = None) -> Floats:
        """Return the scores of the tested messages, in order."""
        if classifier == BASELINE:
            from spamfilter.evaluation.baseline import baseline_scores, growing_holdouts

            scores = baseline_scores(
                self.corpus, self.holdouts or list(growing_holdouts(self.corpus))
            )
        elif self.holdouts:
            scores = np.zeros(len(self.corpus))
            for sides in self.holdouts:
                scores[sides.tested] = train_and_score(
                    self.corpus, sides, self.config, classifier, workers or self._workers
                )
        elif classifier == "fielded":
            scores = self.fielded_replay.scores
        else:
            scores = replay(self.corpus, classifier).scores
        return scores[self._scored_as]

    def compare(self) -> Comparison:
        """Score with every classifier and, in a replay, with every combiner."""
        names = (*CLASSIFIERS, BASELINE)
        answers = list(ordered_map(self._compare_one, names, self._workers))
        return Comparison(
            {name: scores for name, (scores, _) in zip(names, answers, strict=True)},
            {name: scores for _, combined in answers for name, scores in combined.items()},
        )

    def figures(self, scores: Floats) -> Figures:
        return summarize(self.labels, scores, self.verdicts(scores))

    def verdicts(self, scores: Floats) -> Integers:
        """Decide as delivery would have, with what had been learned when each was scored."""
        return decide(scores, *self.cutoffs)

    @cached_property
    def cutoffs(self) -> Floats:
        """The ham cut-off for each tested message, above the spam cut-off for each."""
        return np.array([cutoffs(self.config, *each) for each in self.known.tolist()]).T

    @cached_property
    def known(self) -> Integers:
        """How many ham and spam had been learned when each tested message was scored."""
        corpus = self.corpus
        news = np.zeros((len(corpus), 2), np.int64)
        news[corpus.distinct, corpus.labels[corpus.distinct]] = 1
        known: Integers = news.cumsum(axis=0) - news
        for learned, tested in self.holdouts:
            known[tested] = news[learned].sum(axis=0)
        return known[self._scored_as]

    def _compare_one(self, classifier: str) -> tuple[Floats, dict[str, Floats]]:
        from spamfilter.evaluation.combiners import compare_combiners

        has_combiners = classifier == "fielded" and not self.holdouts
        combined = compare_combiners(self.fielded_replay) if has_combiners else {}
        scores = self.scores(classifier, workers=1)
        return scores, {name: each[self._scored_as] for name, each in combined.items()}
