"""Score each message in arrival order and then learn it, with the model that delivery uses."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spamfilter.engine import combiner
from spamfilter.engine.model import Model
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
    """False for a copy of a message that the model already held."""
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
    model, size, labels = Model(classifier), len(corpus), corpus.labels
    measures = np.zeros((size, len(combiner.MEASURE_NAMES) if model.is_fielded else 0))
    run = Replay(
        labels, np.zeros(size), measures, np.zeros(size, bool), np.zeros(size, bool), model
    )
    weights = np.zeros(size, np.int64)
    held: dict[int, int] = {}
    for stretch in stretches(size):
        if model.is_fielded and model.is_trained:
            model.coefficients = combiner.fit(*recent_measures(run, stretch.start))
        for place in stretch:
            vectors = corpus.vectors([place])
            scoring = model.score(vectors)
            run.scores[place], measures[place] = scoring.scores[0], scoring.measures[0]
            run.scored[place] = model.is_trained
            original = corpus.originals[place]
            if (copy := held.get(original)) is not None:
                if labels[copy] == labels[place]:
                    continue
                model.add(corpus.vectors([copy]), labels[[copy]], -weights[[copy]], messages=-1)
                scoring = model.score(vectors)
            weights[[place]], _ = model.learn(vectors, labels[[place]], scoring)
            held[original], run.learned[place] = place, True
    return run
