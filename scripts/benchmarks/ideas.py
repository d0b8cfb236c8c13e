"""What each idea in the default classifier gains, and what it costs, by taking it out again."""

import time
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean
from unittest.mock import patch

from scripts.benchmarks.accuracy import SETS, measure, open_set
from spamfilter import SpamFilter
from spamfilter.features.words import SOURCES
from tests.support.mail import read_set


def _without(*fields):
    kept = [each._replace(max_bytes=0) if each.field in fields else each for each in SOURCES]
    return {"features.words.SOURCES": kept}


IDEAS = {
    "Nothing": {},
    "`phrases`": {"features.tokens.MAX_PHRASES": 0},
    "`fragments`": _without("fragments"),
    "`style`": _without("style"),
    "`origin` and `sender`": _without("origin", "sender"),
    "Weighted counts": {"bayes.fielded.HALF_WEIGHT_MARGIN": 100},
    "Shrinking by unknown tokens": {"bayes.fielded.UNKNOWN_SHRINKAGE": 0},
    "Trusting thin training less": {"engine.combiner._TRUST_MESSAGES": 1e-9},
    "Taking off the tilt": {"engine.combiner._TILT": 0},
}


def run(scratch: Path, corpora: Path) -> None:
    mail = read_set(corpora / "spamassassin")
    print(f"| Without | {' | '.join(SETS)} | Geometric mean | µs a message |\n|---{'|--:' * 6}|")
    for number, (idea, changes) in enumerate(IDEAS.items()):
        with ExitStack() as changed:
            for name, value in changes.items():
                changed.enter_context(patch(f"spamfilter.{name}", value))
            errors = []
            for name in SETS:
                with open_set(corpora / name) as corpus:
                    errors.append(measure(corpus).roca_error_percent)
            cost = _microseconds(scratch / str(number), mail)
        figures = " | ".join(f"{error:.4f}" for error in (*errors, geometric_mean(errors)))
        print(f"| {idea} | {figures} | {cost:.0f} |", flush=True)


def _microseconds(home, mail):
    """Time classifying on one core, at its best of five."""
    with SpamFilter(home) as spam_filter:
        spam_filter.learn(
            *([raw for label, raw in mail if label == each] for each in ("ham", "spam"))
        )
        times = []
        for _ in range(5):
            began = time.process_time()
            list(spam_filter.classify_many(raw for _, raw in mail))
            times.append(time.process_time() - began)
    return 1e6 * min(times) / len(mail)
