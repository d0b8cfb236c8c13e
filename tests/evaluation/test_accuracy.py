"""Loose bounds on the public sets, to catch a change that quietly makes the filter worse."""

import random

from scripts.benchmarks import accuracy
from spamfilter.evaluation.corpus import Corpus, Labelled
from tests.support.mail import read_set


def test_accuracy_on_the_public_sets(corpus):
    replays, trained = [], {}
    for name in accuracy.SETS:
        with accuracy.open_set(corpus(name)) as mail:
            replays.append(accuracy.measure(mail))
            for way, sides in accuracy.trainings(mail).items():
                trained.setdefault(way, []).append(accuracy.measure(mail, [sides]))

    assert accuracy.mean_ratio(replays) > 5
    assert max(each.calibration_error for each in replays) < 0.02
    assert replays[0].roca_error_percent < 0.08
    halves = trained[accuracy.HALVES]
    assert accuracy.total(halves, "ham_lost") <= 8
    assert accuracy.total(halves, "spam_caught") > 0.8 * accuracy.total(halves, "spam")
    for way, found in trained.items():
        assert accuracy.total(found, "ham_lost") < 0.01 * accuracy.total(found, "ham"), way


def test_real_mail_with_random_labels_scores_about_50_percent(corpus):
    chance = random.Random(0)
    mail = [
        Labelled(chance.choice(["ham", "spam"]), "", raw)
        for _, raw in read_set(corpus("spamassassin"))[::3]
    ]
    with Corpus(mail, in_order=True) as shuffled:
        assert 46 < accuracy.measure(shuffled).roca_error_percent < 54
