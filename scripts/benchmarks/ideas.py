"""What each idea in the default classifier gains, and what it costs, by taking it out again."""

import time
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from statistics import geometric_mean, median
from unittest.mock import patch

from scripts.benchmarks.accuracy import SETS, measure, open_set
from spamfilter import SpamFilter
from spamfilter.features import tokens
from spamfilter.features.fields import PAIR_FIELDS, RUN_FIELDS, WORD_FIELDS
from tests.support.mail import read_set


def _without(*names):
    def emptied(fields):
        return [each._replace(limit=0) if each.name in names else each for each in fields]

    return {
        "features.words.WORD_FIELDS": emptied(WORD_FIELDS),
        "features.words.RUN_FIELDS": emptied(RUN_FIELDS),
        "features.tokens.PAIR_FIELDS": emptied(PAIR_FIELDS),
        # The cached layout holds the limits of pairs.
        "features.tokens._layout": lru_cache(tokens._layout.__wrapped__),
    }


IDEAS = {
    "Nothing": {},
    "`phrases`": _without("phrases"),
    "`fragments`": _without("fragments"),
    "`style`": _without("style"),
    "`origin` and `sender`": _without("origin", "sender"),
    "Weighted counts": {"bayes.fielded.HALF_WEIGHT_MARGIN": 100},
    "Shrinking by unknown tokens": {"bayes.fielded.UNKNOWN_SHRINKAGE": 0},
    "Trusting thin training less": {"engine.measures._TRUST_MESSAGES": 1e-9},
    "Taking off the tilt": {"engine.measures._TILT": 0},
}


@contextmanager
def _changed(changes):
    with ExitStack() as patches:
        for name, value in changes.items():
            patches.enter_context(patch(f"spamfilter.{name}", value))
        yield


def run(scratch: Path, corpora: Path) -> None:
    mail = read_set(corpora / "spamassassin")
    folders = {name: [raw for label, raw in mail if label == name] for name in ("ham", "spam")}
    messages = [raw for _, raw in mail]
    whole = SpamFilter(scratch / "whole")
    whole.learn(**folders)
    print(f"| Without | {' | '.join(SETS)} | Geometric mean | Time saved |\n|---{'|--:' * 6}|")
    for number, (idea, changes) in enumerate(IDEAS.items()):
        errors, ratios = [], []
        with SpamFilter(scratch / str(number)) as partial:
            with _changed(changes):
                partial.learn(**folders)
                for name in SETS:
                    with open_set(corpora / name) as corpus:
                        errors.append(measure(corpus).roca_error_percent)
            # In turns, on short stretches, because the machine's speed drifts.
            for start in [*range(0, len(messages), 500)] * 3:
                some = messages[start : start + 500]
                with _changed(changes):
                    without = _seconds(partial, some)
                ratios.append(without / _seconds(whole, some))
        figures = " | ".join(f"{error:.4f}" for error in (*errors, geometric_mean(errors)))
        print(f"| {idea} | {figures} | {round(100 - 100 * median(ratios))}% |", flush=True)


def _seconds(spam_filter, messages):
    """Time a second pass, so that neither side gains from caches that the other filled."""
    list(spam_filter.classify_many(messages))
    began = time.process_time()
    list(spam_filter.classify_many(messages))
    return time.process_time() - began
