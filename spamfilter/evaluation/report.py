"""One self-contained HTML page about an evaluation."""

import base64
import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from spamfilter.bayes.logistic import sigmoid
from spamfilter.engine.reading import read_batch
from spamfilter.evaluation import charts
from spamfilter.evaluation import outcome as wording
from spamfilter.evaluation.outcome import Outcome
from spamfilter.evaluation.trial import Trial
from spamfilter.features.fields import FIELD_NAMES, HEADER_FIELDS
from spamfilter.features.spelling import spell_tokens
from spamfilter.features.tokens import field_of
from spamfilter.results import LABELS, VERDICTS
from spamfilter.system.arrays import Floats
from spamfilter.system.display import printable

_MISTAKES = 15
_WORDS = 10
# The telling words are sought in at most this many messages of each class, taken evenly.
_WORD_SAMPLE = 2000
_EXCERPT_CHARACTERS = 220


class Mistake(NamedTuple):
    verdict: str
    probability: float
    subject: str
    excerpt: str
    source: str


class Word(NamedTuple):
    text: str
    field: str
    ham_percent: float
    spam_percent: float
    strength: float
    """From 0 to 1, where 1 is the first of its list."""


def render_report(outcome: Outcome) -> str:
    trial, labels, scores = outcome.trial, outcome.trial.labels, outcome.scores
    curves = {outcome.classifier: scores, **outcome.comparison.classifiers}
    drawn = {
        "roc": charts.roc(labels, curves),
        "learning": charts.learning(trial.fielded_replay),
        "histograms": charts.histograms(labels, scores, trial.config),
        "calibration": charts.calibration(labels, scores),
        "boundaries": charts.boundaries(trial.fielded_replay),
    }
    templates = Environment(
        loader=PackageLoader("spamfilter.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        outcome=outcome,
        found=outcome.figures,
        config=trial.config,
        wording=wording,
        charts={name: _data_address(figure) for name, figure in drawn.items()},
        mistakes=[list(worst_mistakes(outcome, label)) for label in (0, 1)],
        words=telling_words(trial),
    )


def worst_mistakes(outcome: Outcome, label: int) -> Iterator[Mistake]:
    """Yield the messages of one class that scored furthest toward the other."""
    trial = outcome.trial
    margins = outcome.scores * (2 * label - 1)
    wrong = ((trial.labels == label) & (margins < 0) & trial.known.all(axis=1)).nonzero()[0]
    worst = wrong[margins[wrong].argsort(kind="stable")][:_MISTAKES]
    verdicts, probabilities = trial.verdicts(outcome.scores), sigmoid(outcome.scores)
    for at, place in zip(worst, trial.tested[worst], strict=True):
        (fields,), _ = read_batch([trial.corpus.raw(place)], None)
        yield Mistake(
            VERDICTS[verdicts[at]],
            probabilities[at],
            _excerpt(fields.subject),
            _excerpt(fields.body),
            printable(trial.corpus.source(place)),
        )


def telling_words(trial: Trial) -> dict[tuple[str, str], list[Word]]:
    """Return the tokens that did most to mark out each class, in the body and in the headers."""
    corpus, model = trial.corpus, trial.fielded_replay.model
    classes = [corpus.distinct[corpus.labels[corpus.distinct] == label] for label in (0, 1)]
    sample = np.concatenate([places[:: len(places) // _WORD_SAMPLE + 1] for places in classes])
    vectors = corpus.vectors(sample)
    places, votes = sample[vectors.rows], model.votes(vectors)[0]
    tokens, groups = vectors.tokens, vectors.places
    fields = np.array(FIELD_NAMES)[field_of(tokens)]
    labels = corpus.labels[places]
    percents = 100 / np.bincount(corpus.labels[sample])[labels]
    ham, spam = (np.bincount(groups, percents * (labels == label)) for label in (0, 1))
    # A token that is as common in the other class tells nothing, however often it is seen.
    merits = np.bincount(groups, votes) / np.bincount(groups) * abs(spam - ham)

    def strongest(merits: Floats) -> list[Word]:
        # Several tokens can stand for one word, such as its fragments.
        words: dict[str, Word] = {}
        best = (-merits).argsort()[: 5 * _WORDS]
        for at in best[merits[best] > 0]:
            (holder,), _ = read_batch([corpus.raw(places[groups.searchsorted(at)])], None)
            text = _excerpt(spell_tokens(holder, corpus.stemming)[int(tokens[at])])
            strength = merits[at] / merits[best[0]]
            words.setdefault(text, Word(text, fields[at], ham[at], spam[at], strength))
        return list(words.values())[:_WORDS]

    in_headers = np.isin(fields, HEADER_FIELDS)
    return {
        (label, part): strongest(sign * merits * (chosen & (sign * (spam - ham) > 0)))
        for part, chosen in (("body", ~in_headers), ("headers", in_headers))
        for label, sign in zip(LABELS, (-1, 1), strict=True)
    }


def _excerpt(text: str) -> str:
    text = " ".join(printable(text).split())
    return text if len(text) <= _EXCERPT_CHARACTERS else text[:_EXCERPT_CHARACTERS] + "…"


def _data_address(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
