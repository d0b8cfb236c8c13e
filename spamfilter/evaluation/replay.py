"""Score each message in arrival order and then learn it, with the model that delivery uses."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spamfilter.engine import combiner
from spamfilter.engine.classifiers import Scoring, find_classifier
from spamfilter.engine.measures import MEASURE_NAMES
from spamfilter.engine.model import Model
from spamfilter.engine.training.pending import Pending
from spamfilter.engine.training.trainer import Trainer, Weighing
from spamfilter.evaluation.corpus import Corpus
from spamfilter.system.arrays import Floats, Integers, Mask

# The combiner is fitted again whenever the mail has grown by a sixteenth, or by this much.
_MAX_STRETCH = 100


class Replay(NamedTuple):
    """One entry for each message, taken before it was learned, and the model after the last."""

    labels: Integers
    scores: Floats
    measures: Floats
    scored: Mask
    """False until both classes had been learned."""
    learned: Mask
    """False for a copy of a message that the model already held, and for one that it doubted."""
    model: Model


def stretches(size: int) -> Iterator[range]:
    """Cut a replay into runs of messages that share one fit of the combiner."""
    start = 0
    while start < size:
        stop = min(start + min(start // 16 + 1, _MAX_STRETCH), size)
        yield range(start, stop)
        start = stop


def recent_measures(run: Replay, before: int) -> tuple[Floats, Floats]:
    """Return the ham's and the spam's measures that a combiner may be fitted on at that point."""
    ham, spam = (
        (run.learned[:before] & (run.labels[:before] == label)).nonzero()[0][-combiner.WINDOW :]
        for label in (0, 1)
    )
    # The store keeps measures in single precision.
    kept = run.measures[np.concatenate([ham, spam])].astype(np.float32).astype(np.float64)
    return kept[: len(ham)], kept[len(ham) :]


def replay(corpus: Corpus, classifier: str = "fielded") -> Replay:
    """Replay from an empty model. As in training, a copy is learned only to change its label."""
    trainer = Trainer(Model(find_classifier(classifier)), corpus.spool)
    model, size, labels = trainer.model, len(corpus), corpus.labels
    measures = np.zeros((size, len(MEASURE_NAMES)))
    run = Replay(
        labels, np.zeros(size), measures, np.zeros(size, bool), np.zeros(size, bool), model
    )
    # For each original, the copy that was learned, and its weight.
    held: dict[int, tuple[Pending, Integers]] = {}

    def learn(place: int) -> Weighing:
        weighing = trainer.learn([corpus.messages[place]])
        held[corpus.originals[place]] = corpus.messages[place], weighing.weights
        run.learned[place] = not weighing.doubted[0]
        return weighing

    for stretch in stretches(size):
        if model.is_trained:
            trainer.calibrate()
        for place in stretch:
            message, original = corpus.messages[place], corpus.originals[place]
            run.scored[place] = model.is_trained
            if original not in held:
                scoring = Scoring(*learn(place)[:2])
            else:
                scoring = model.score(corpus.vectors([place]))
                copy, weights = held[original]
                if copy.label != message.label:
                    trainer.unlearn([copy], weights)
                    learn(place)
            run.scores[place] = scoring.scores[0]
            measures[place, : scoring.measures.shape[1]] = scoring.measures[0]
    return run
