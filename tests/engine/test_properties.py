"""Invariants under any training. Each example has a model of its own, as a new user."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamfilter import SpamFilter
from spamfilter.engine.classifiers import CLASSIFIERS
from spamfilter.message.identity import identity
from tests.support.models import HAM, SPAM, UNSEEN, learn, scores, set_limit, whole_model
from tests.support.models import with_rare_words as rare
from tests.support.redis import Redis

ODD = [b"", b"\n", b"Subject: only\n", b"\xff\x00 no headers", b"\n" + b"again " * 400]
POOL = [*map(rare, HAM[:8] + SPAM[:8]), *ODD[1:]]
PROBES = POOL + UNSEEN + ODD

some_mail = st.lists(st.sampled_from(POOL), max_size=8)
classifiers = st.sampled_from(list(CLASSIFIERS))
operations = st.lists(
    st.tuples(st.just("learn"), some_mail, some_mail)
    | st.tuples(st.just("forget"), some_mail)
    | st.tuples(st.just("retrain"), classifiers),
    min_size=2,
    max_size=6,
)
quick = settings(max_examples=15)
names = (f"user{number}" for number in itertools.count())
LIMIT = 14


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("properties")
    with Redis(folder / "redis", fsync="no") as server:
        both = folder / "embedded", server.make_home(folder / "shared")
        for home in both:
            set_limit(home, LIMIT)
        yield both


@quick
@given(operations)
def test_any_history_keeps_the_sums_and_is_the_same_on_both_stores(homes, history):
    user = next(names)
    for home in homes:
        with SpamFilter(home, user=user) as writer, SpamFilter(home, user=user) as reader:
            for name, *arguments in history:
                getattr(writer, name)(*arguments)
                header, _ = whole_model(home, user)
                assert sum(header.messages) <= LIMIT
                # One that catches up shard by shard agrees with one that starts afresh.
                caught_up = [reader.classify(raw).score for raw in PROBES[::5]]
                assert caught_up == scores(home, PROBES[::5], user)
    assert whole_model(homes[0], user) == whole_model(homes[1], user)
    assert scores(homes[0], PROBES, user) == scores(homes[1], PROBES, user)


@quick
@given(st.permutations(POOL), st.integers(0, 4), classifiers, st.integers(0, 1))
def test_learning_then_forgetting_restores_everything(homes, mail, cut, classifier, store):
    home, user = homes[store], next(names)
    with SpamFilter(home, user=user) as spam_filter:
        spam_filter.learn(mail[:4], mail[4:8])
        spam_filter.retrain(classifier)
        before = whole_model(home, user), scores(home, PROBES, user)
        spam_filter.learn(mail[8 : 8 + cut], mail[8 + cut : 12])
        spam_filter.learn(mail[10:12], mail[8:10])
        assert spam_filter.forget(mail[8:12]).forgotten == 4
    assert (whole_model(home, user), scores(home, PROBES, user)) == before


@quick
@given(st.lists(st.sampled_from(PROBES), min_size=2), classifiers, st.integers(0, 1))
def test_a_batch_scores_as_its_messages_one_by_one(homes, batch, classifier, store):
    with SpamFilter(homes[store], user=next(names)) as spam_filter:
        spam_filter.learn(POOL[:7], POOL[8:15])
        spam_filter.retrain(classifier)
        singly = [spam_filter.classify(raw) for raw in batch]
        assert list(spam_filter.classify_many(batch)) == singly


@quick
@given(some_mail, some_mail, st.randoms(), st.integers(0, 1))
def test_the_order_of_arguments_does_not_matter(homes, ham, spam, chance, store):
    # A second copy of a message can bring other tokens in its trace headers.
    copies = [b"Received: from relay.example.org\n" + raw for raw in ham if b"Date:" in raw]
    assert set(map(identity, copies)) <= set(map(identity, ham))
    ham, outcomes = ham + copies, []
    for user in (next(names), next(names)):
        done = learn(homes[store], ham, spam, user)
        outcomes.append((done, whole_model(homes[store], user)))
        ham, spam = chance.sample(ham, len(ham)), chance.sample(spam, len(spam))
    assert outcomes[0] == outcomes[1]
