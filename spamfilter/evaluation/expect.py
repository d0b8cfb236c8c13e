"""Tell a new user, in plain words, how well the filter is likely to do on their mail."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from spamfilter.config import Config
from spamfilter.engine.status import ENOUGH_MESSAGES
from spamfilter.evaluation.corpus import Corpus, Labelled
from spamfilter.evaluation.holdout import Holdout
from spamfilter.evaluation.metrics import unseen_rate
from spamfilter.evaluation.trial import Trial
from spamfilter.message.wrappers import original
from spamfilter.results import LABELS

# The trial takes the last this many messages of each class, so that it stays quick.
_SAMPLE_MESSAGES = 2000


def expected_accuracy(ham: Iterable[bytes], spam: Iterable[bytes], config: Config) -> str:
    """Learn the older two thirds of each class on a scratch model, and describe the newest third.

    Each class is cut by itself, since people keep years of ham and only weeks of spam.
    """
    # New mail will come bare, not in another filter's report.
    sample = (
        Labelled(label, "", original(raw))
        for label, mail in zip(LABELS, (ham, spam), strict=True)
        for raw in deque(mail, _SAMPLE_MESSAGES)
    )
    with Corpus(sample, in_order=False) as corpus:
        distinct = corpus.distinct
        classes = [distinct[corpus.labels[distinct] == label] for label in (0, 1)]
        if min(map(len, classes)) < ENOUGH_MESSAGES:
            return (
                f"With {len(classes[0]):,} ham and {len(classes[1]):,} spam, there is too little "
                f"mail to say how well the filter will do.\nThat takes {ENOUGH_MESSAGES} of each."
            )
        newest = np.concatenate([places[2 * len(places) // 3 :] for places in classes])
        older = np.setdiff1d(distinct, newest).astype(np.int64)
        trial = Trial(corpus, config, [Holdout(older, newest)])
        found = trial.figures(trial.scores("fielded"))
    sentences = [
        f"A trial learned {len(older):,} of your older messages, and judged {len(newest):,} newer.",
        f"Of {found.spam:,} spam, it caught {found.spam_caught:,} "
        f"({100 * found.spam_caught // found.spam}%), was unsure of {found.spam_unsure:,} "
        f"and missed {found.spam_missed:,}.",
        f"Of {found.ham:,} ham, it called {found.ham_lost:,} spam "
        f"and was unsure of {found.ham_unsure:,}.",
    ]
    if found.ham_lost:
        sentences.append("Some may be misfiled: `spamfilter review` lists those that are doubted.")
    else:
        rarest = max(int(1 / unseen_rate(found.ham)), 1)
        sentences.append(f"A trial of this size can overlook a loss of 1 ham in {rarest:,}.")
    return "\n".join(sentences)
