"""What an evaluation found, in the words and tables that the terminal and the report share."""

from typing import Any, NamedTuple

import numpy as np

from spamfilter.evaluation.metrics import Figures
from spamfilter.evaluation.trial import Comparison, Trial
from spamfilter.system.arrays import Floats

Table = list[list[str]]

# Beyond this share of messages judged on lopsided training, the figures need a word of caution.
_MANY = 0.05


class Outcome(NamedTuple):
    trial: Trial
    classifier: str
    scores: Floats
    figures: Figures
    comparison: Comparison


def run_trial(trial: Trial, classifier: str, compare: bool) -> Outcome:
    comparison = trial.compare() if compare else Comparison({}, {})
    scores = comparison.classifiers[classifier] if compare else trial.scores(classifier)
    return Outcome(trial, classifier, scores, trial.figures(scores), comparison)


def as_json(outcome: Outcome) -> dict[str, Any]:
    trial = outcome.trial
    return {
        "method": {0: "replay", 1: "split"}.get(len(trial.holdouts), "folds"),
        "classifier": outcome.classifier,
        "ham_cutoff": trial.config.ham_cutoff,
        "spam_cutoff": trial.config.spam_cutoff,
        "copies": len(trial.corpus) - len(trial.corpus.distinct),
        **outcome.figures._asdict(),
        **{
            kind: {name: trial.figures(scores)._asdict() for name, scores in group.items()}
            for kind, group in outcome.comparison._asdict().items()
            if group
        },
    }


def describe(outcome: Outcome) -> str:
    holdouts = outcome.trial.holdouts
    tested = f"{outcome.figures.ham:,} ham and {outcome.figures.spam:,} spam"
    if not holdouts:
        return f"Replayed {tested} in arrival order, scoring each before learning it."
    if len(holdouts) == 1:
        return f"Learned the first {len(holdouts[0].learned):,} messages, then scored {tested}."
    return f"Scored {tested} in {len(holdouts)} folds, each by a model of the other folds."


def caution(outcome: Outcome) -> str | None:
    """Say so when much of the mail met a model that knew too little of one class."""
    trial, many = outcome.trial, _MANY * len(outcome.scores)
    if (unjudged := np.count_nonzero(~trial.known.all(axis=1))) > many:
        return (
            f"The first {unjudged:,} messages came before both ham and spam had been learned, so "
            "they count as unsure. For a fairer figure, try --folds 5."
        )
    # A slight rise changes few verdicts.
    halfway_to_sure = (1 + trial.config.spam_cutoff) / 2
    if (guarded := np.count_nonzero(trial.cutoffs[1] > halfway_to_sure)) > many:
        return (
            f"{guarded:,} messages came while much spam and little ham had been learned. The "
            "filter then raises its spam cut-off to protect good mail, so more spam is left unsure."
        )
    return None


def verdict_table(outcome: Outcome) -> Table:
    found = outcome.figures
    ham = (found.ham - found.ham_unsure - found.ham_lost, found.ham_unsure, found.ham_lost)
    spam = (found.spam_missed, found.spam_unsure, found.spam_caught)
    return [
        ["", "Called ham", "Unsure", "Called spam"],
        ["Ham", *(f"{count:,} ({count / found.ham:.2%})" for count in ham)],
        ["Spam", *(f"{count:,} ({count / found.spam:.2%})" for count in spam)],
    ]


def interval(found: Figures) -> str:
    return f"{found.roca_error_low_percent:.4f} to {found.roca_error_high_percent:.4f}"


def comparison_tables(outcome: Outcome) -> list[Table]:
    headings = [
        "(1-ROCA)%",
        "95% interval",
        "Ham lost",
        "Spam missed",
        "Unsure",
        "Missed at 0.1%",
        "Calibration",
    ]
    return [
        [[kind, *headings]]
        + [[name, *_cells(outcome.trial.figures(scores))] for name, scores in group.items()]
        for kind, group in zip(("Classifier", "Combiner"), outcome.comparison, strict=True)
        if group
    ]


def _cells(found: Figures) -> list[str]:
    return [
        f"{found.roca_error_percent:.4f}",
        interval(found),
        f"{found.ham_lost:,}",
        f"{found.spam_missed:,}",
        f"{found.ham_unsure + found.spam_unsure:,}",
        f"{found.spam_missed_at_strict_percent:.2f}%",
        f"{found.calibration_error:.4f}",
    ]
