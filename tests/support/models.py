"""Look inside a stored model. The bytes are read as docs/store.md says, without the engine."""

import random
import struct
from collections import Counter
from contextlib import closing

from spamfilter import SpamFilter
from spamfilter.config import load_config
from spamfilter.results import LABELS
from spamfilter.store import open_store
from spamfilter.store.base import SHARDS, Commit, Snapshot
from tests.support.mail import make_many

HAM, SPAM = make_many("ham", 30), make_many("spam", 30)
UNSEEN = make_many("ham", 4, 9000) + make_many("spam", 4, 9000)


def store_of(home, user=None):
    return closing(open_store(str(home), load_config(str(home)), user))


def learn(home, ham=(), spam=(), user=None, **options):
    with SpamFilter(home, user=user) as spam_filter:
        return spam_filter.learn(ham, spam, **options)


def scores(home, messages=UNSEEN, user=None):
    with SpamFilter(home, user=user) as spam_filter:
        return [result.score for result in spam_filter.classify_many(messages)]


def labels_of(spam_filter, identities):
    return [each and each.label for each in spam_filter.learned(identities)]


def set_limit(home, max_messages):
    home.mkdir(exist_ok=True)
    with open(home / "config.toml", "a") as config:
        config.write(f"max_messages = {max_messages}\n")


def with_rare_words(raw, count=30):
    """Give a message tokens that no other has, as real mail does."""
    chance = random.Random(raw)
    return raw + b" ".join(b"w%x" % chance.getrandbits(32) for _ in range(count)) + b"\n"


def commit(store, header, added=(), removed=()):
    """Make the commit after `header` by hand, with no change to the counts."""
    store.commit(Commit(removed, added, Snapshot(header.following(header), {})))


def whole_model(home, user=None):
    """Check that the counts are the sum of the ledger, and return all that defines the model."""
    with store_of(home, user) as store, store.standing_still() as header:
        shards = store.read(since=0).shards
        ledger = list(store.entries(store.oldest(sum(header.messages) + 1)))
    counts, summed = Counter(), Counter()
    for shard, data in shards.items():
        for low, high, *pair in struct.iter_unpack("<IBII", data):
            token = high << 32 | low
            assert any(pair)
            assert (token >> 22) % SHARDS == shard
            counts.update({(token, label): count for label, count in enumerate(pair) if count})
    for entry in ledger:
        for low, high, repeats in struct.iter_unpack("<IBB", entry.vector):
            times = repeats if header.classifier == "multinomial" else 1
            summed[high << 32 | low, LABELS.index(entry.label)] += entry.weight * times
    assert counts == summed
    assert header.tokens == len({token for token, _ in counts})
    assert list(header.messages) == [sum(each.label == n for each in ledger) for n in LABELS]
    totals = Counter()
    for (token, label), count in counts.items():
        totals[label, token >> 36 if token >> 36 < 13 else (token >> 32) - 195] += count
    for label, row in enumerate(header.field_totals):
        assert row == [totals[label, field] for field in range(len(row))]
    # The last digits of a fit depend on how many threads NumPy uses.
    combiner = [round(coefficient, 9) for coefficient in header.combiner]
    return header._replace(model_id="", revision=0, lineage=(), combiner=combiner), ledger
