"""What a model holds and what it lacks, read without loading the mathematics."""

from functools import lru_cache

from spamfilter.config import Config
from spamfilter.engine.cutoffs import cutoffs
from spamfilter.features.fields import TOKENIZER_VERSION
from spamfilter.results import LABELS, Learned, Status
from spamfilter.store.base import Header, Store
from spamfilter.store.entries import Entry

# With fewer messages of either class, much mail is left unsure.
ENOUGH_MESSAGES = 25
# A training describes each of its messages, and nearly all are alike.
_shared = lru_cache(Learned)


def is_thin(header: Header) -> bool:
    return min(header.messages) < ENOUGH_MESSAGES


def describe(entry: Entry) -> Learned:
    return _shared(entry.label, entry.standing, entry.teacher, entry.tokenizer < TOKENIZER_VERSION)


def read_status(home: str, config: Config, store: Store, site: Store | None = None) -> Status:
    """Describe a store. If it is a user's, `site` is the one that it adds to."""
    header = store.read().header
    ham, spam = header.messages
    site_ham, site_spam = site.read().header.messages if site else (0, 0)
    whole = header._replace(messages=(ham + site_ham, spam + site_spam))
    return Status(
        ham=ham,
        spam=spam,
        tokens=header.tokens,
        classifier=header.classifier,
        stemming=header.stemming,
        ham_cutoff=config.ham_cutoff,
        spam_cutoff=cutoffs(config, *whole.messages)[1]
        if all(whole.messages)
        else config.spam_cutoff,
        home=home,
        store=store.name,
        advice=store.loss(header) or (_advice(whole) if is_thin(whole) else None),
        doubted=header.doubted,
        stale=sum(sum(row[1:]) for row in header.tokenizers if row[0] < TOKENIZER_VERSION),
    )


def _advice(header: Header) -> str:
    counts = dict(zip(LABELS, header.messages, strict=True))
    missing = [label for label in LABELS if not counts[label]]
    short = missing or [label for label in LABELS if counts[label] < ENOUGH_MESSAGES]
    command = "spamfilter train " + " ".join(f"--{label} PATH" for label in short)
    if missing:
        return f"No {' or '.join(missing)} has been learned, so nothing is judged. Run: {command}"
    return (
        f"Training is thin, so more mail is left unsure. Learn at least {ENOUGH_MESSAGES} "
        f"{' and '.join(short)} messages: {command}"
    )
