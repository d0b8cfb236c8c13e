import random
import re

import numpy as np
import pytest

from spamfilter import SpamFilter
from spamfilter.config import Config
from spamfilter.engine.classifiers import CLASSIFIERS
from spamfilter.errors import ConfigError
from spamfilter.evaluation.corpus import Corpus, Labelled
from spamfilter.evaluation.holdout import Holdout, deal_folds, split_in_time
from spamfilter.evaluation.replay import replay, stretches
from spamfilter.evaluation.trial import Trial
from spamfilter.results import LABELS, VERDICTS
from tests.support.mail import make_mail, make_many


def alternating(count):
    return [Labelled(LABELS[n % 2], str(n), make_mail(LABELS[n % 2], n)) for n in range(count)]


def everything(corpus, holdouts=None):
    comparison = Trial(corpus, Config(), holdouts).compare()
    return comparison.classifiers | comparison.combiners


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_replay_scores_as_the_filter_does(home, classifier):
    mail = alternating(16)
    mail[9] = mail[4]
    assert all(len(each) == 1 for each in stretches(len(mail))), "refitted after each message"
    with Corpus(mail, in_order=True) as corpus:
        replayed = replay(corpus, classifier).scores
    with SpamFilter(home) as spam_filter:
        spam_filter.retrain(classifier)
        delivered = []
        for label, _, raw in mail:
            delivered.append(spam_filter.classify(raw).score)
            spam_filter.learn(**{label: [raw]}, firm=False)
    assert replayed == pytest.approx(delivered, abs=1e-6)
    assert replayed[2:].all()


def test_verdicts_heed_how_little_had_been_learned(home):
    spam, ham = make_many("spam", 70), make_many("ham", 12)
    mail = [Labelled("spam", "", raw) for raw in spam] + [Labelled("ham", "", raw) for raw in ham]
    config = Config(spam_cutoff=0.5)
    with Corpus(mail, in_order=True) as corpus:
        replayed = Trial(corpus, config)
        assert {VERDICTS[each] for each in replayed.verdicts(np.full(82, 1.0))[50:]} == {"unsure"}
        trial = Trial(corpus, config, [Holdout(np.r_[0:60, 70:73], np.r_[60:70, 73:82])])
        assert {VERDICTS[each] for each in trial.verdicts(np.full(19, 1.0))} == {"unsure"}
        verdicts = [VERDICTS[each] for each in trial.verdicts(trial.scores("fielded"))]
    with SpamFilter(home, config=config) as spam_filter:
        spam_filter.learn(ham[:3], spam[:60])
        results = list(spam_filter.classify_many(spam[60:] + ham[3:]))
    assert verdicts == [result.verdict for result in results]


def test_a_copy_is_learned_once_and_under_its_last_label():
    mail = alternating(10)
    with Corpus([*mail, mail[0], mail[2]._replace(label="spam")], in_order=True) as corpus:
        assert replay(corpus).model.counts.messages.tolist() == [4, 6]


def test_no_score_depends_on_its_own_label_or_on_a_later_one():
    mail = alternating(70)
    flipped = mail[:50] + [each._replace(label=LABELS[each.label == "ham"]) for each in mail[50:]]
    with Corpus(mail, in_order=True) as first, Corpus(flipped, in_order=True) as second:
        before, after = everything(first), everything(second)
    assert len(before) == 9
    for name, scores in before.items():
        assert scores[:51] == pytest.approx(after[name][:51]), name
        assert scores[51:] != pytest.approx(after[name][51:]), name


def test_a_split_scores_as_train_and_classify_do(home):
    mail = alternating(80)
    with Corpus(mail, in_order=True, stemming="english") as corpus:
        scores = Trial(corpus, Config(), [split_in_time(corpus, 0.75)]).scores("fielded")
    raw = [each.raw for each in mail]
    with SpamFilter(home) as spam_filter:
        spam_filter.learn(raw[0:60:2], raw[1:60:2], stemming="english")
        assert scores.tolist() == [spam_filter.classify(each).score for each in raw[60:]]


def test_copies_stay_on_one_side():
    mail = alternating(40)
    copies = [each._replace(raw=b"Received: by relay\n" + each.raw) for each in mail[::3]]
    with Corpus(mail + copies, in_order=True) as corpus:
        assert len(corpus.distinct) == 40
        folds = deal_folds(corpus, 4)
        assert sorted(np.concatenate([each.tested for each in folds])) == list(range(len(corpus)))
        for learned, tested in [split_in_time(corpus, 0.5), *folds]:
            assert not set(corpus.originals[learned]) & set(corpus.originals[tested])
            assert len(learned) + len(tested) == len(corpus)


def test_a_message_in_two_folders_is_not_scored_by_a_model_that_knows_it():
    mail = alternating(20)
    with Corpus(mail, in_order=False) as once, Corpus(mail * 2, in_order=False) as twice:
        single, double = (Trial(each, Config()).scores("multinomial") for each in (once, twice))
    assert double.tolist() == single.repeat(2).tolist()


def test_folders_are_merged_by_date():
    mail = alternating(30)
    with Corpus(mail[::2] + mail[:0:-2], in_order=False) as corpus:
        assert [corpus.raw(place) for place in range(30)] == [each.raw for each in mail]


@pytest.mark.parametrize("date", [b"", b"Date: Mon, 1 Jan 2024 00:00:00 +0000\n"])
def test_without_useful_dates_the_order_owes_nothing_to_labels(date):
    ham, spam = (
        [re.sub(rb"Date: .*\n", date, raw) for raw in make_many(label, 50)] for label in LABELS
    )
    orders = []
    for classes in ((ham, spam), (spam, ham)):
        mail = [Labelled(LABELS[label], "", raw) for label in (0, 1) for raw in classes[label]]
        with Corpus(mail, in_order=False) as corpus:
            orders.append([corpus.raw(place) for place in range(100)])
            assert 15 < corpus.labels[:50].sum() < 35
    assert orders[0] == orders[1]


def test_too_little_mail_is_refused_with_the_reason():
    with Corpus(alternating(20)[::2] + alternating(6)[1::2], in_order=True) as corpus:
        with pytest.raises(ConfigError, match="earlier side of the split holds no spam"):
            split_in_time(corpus, 0.5)
        with pytest.raises(ConfigError, match="5 different spam messages; there are 3"):
            deal_folds(corpus, 5)


@pytest.mark.parametrize("folds", [0, 3])
def test_random_labels_score_about_50_percent(folds):
    chance = random.Random(1)
    mail = [each._replace(label=chance.choice(LABELS)) for each in alternating(1000)]
    with Corpus(mail, in_order=True) as corpus:
        trial = Trial(corpus, Config(), deal_folds(corpus, folds) if folds else None)
        comparison = trial.compare()
    for name, scores in (comparison.classifiers | comparison.combiners).items():
        assert 44 < trial.figures(scores).roca_error_percent < 56, name
