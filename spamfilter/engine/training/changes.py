"""Teach, restore and rebuild: each is one revision of the store, or nothing.

Where the store is a user's, `site` is the site's, which is only read.
"""

from collections.abc import Iterable, Mapping
from typing import Literal, get_args

from spamfilter.config import Config
from spamfilter.engine.classifiers import find_classifier
from spamfilter.engine.training.pending import Pending, by_arrival, from_ledger, interleave, prepare
from spamfilter.engine.training.revision import Revision
from spamfilter.errors import ConfigError
from spamfilter.features.folding import stemmer
from spamfilter.results import Change, Learned, Lesson, Taught, Training
from spamfilter.store.base import Header, Store
from spamfilter.store.entries import Entry
from spamfilter.system.spool import Spool

Novelty = Literal["new", "moved", "confirmed", "stale", "outranked", "known"]


def teach(
    store: Store,
    site: Store | None,
    lessons: Iterable[Lesson],
    stemming: str | None,
    teacher: str,
    moves_correct: bool,
    config: Config,
    workers: int,
) -> Taught:
    header = store.read().header
    if site and not any(header.messages):
        stemming = stemming or site.read().header.stemming
    stemming = _settle_stemming(header, stemming)
    with Spool() as spool:
        # The mail is read first, so that a slow mailbox holds up no other writer.
        given = prepare(lessons, teacher, stemming, spool, workers)
        readable = [each for each in given if each.vector[0]]
        messages, conflicting = _one_of_each(readable, spool)
        with store.writing():
            revision = Revision(store, site, spool, config)
            if _settle_stemming(revision.header, stemming) != stemming:
                raise ConfigError("The model's stemming changed meanwhile. Train again.")
            kinds = _by_novelty(messages, store, moves_correct)
            again = kinds["moved"] + kinds["confirmed"]
            revision.unlearn([each.identity for each in again])
            revision.refresh(kinds["stale"])
            fresh = interleave(by_arrival(kinds["new"] + again))
            # Known mail is counted too, or the oldest of too large a folder would return each time.
            if len(messages) > config.max_messages:
                too_old = set(interleave(messages)[: -config.max_messages])
                fresh = [each for each in fresh if each not in too_old]
            excess = max(revision.messages + len(fresh) - config.max_messages, 0)
            revision.expire(excess)
            revision.learn(fresh)
            # With so much read afresh, the old weights and measures no longer describe the model.
            if 4 * len(kinds["stale"]) > revision.messages:
                revision.rebuild()
            is_changed = fresh or again or excess or kinds["stale"]
            changes = revision.commit(stemming) if is_changed else []
    new, moved = len(kinds["new"]), len(kinds["moved"])
    training = Training(
        new=new,
        relabelled=moved,
        known=sum(each.identity not in conflicting for each in readable) - new - moved,
        conflicting=len(conflicting),
        unreadable=len(given) - len(readable),
        expired=excess + new + len(again) - len(fresh),
        doubted=sum(change.is_newly_doubted for change in changes),
        refreshed=len(kinds["stale"]),
        outranked=len(kinds["outranked"]),
    )
    return Taught(training, changes, [each.identity for each in given])


def restore(
    store: Store, site: Store | None, wanted: Mapping[bytes, Learned | None], config: Config
) -> list[Change]:
    if not any(store.summaries(list(wanted))):
        return []
    with Spool() as spool, store.writing():
        revision = Revision(store, site, spool, config)
        if not revision.unlearn(list(wanted)):
            return []
        for entry in store.entries([identity for identity, each in wanted.items() if each]):
            if each := wanted[entry.identity]:
                said = entry._replace(
                    label=each.label, standing=each.standing, teacher=each.teacher
                )
                revision.learn([from_ledger(said, spool)._replace(overrules=False)])
        return revision.commit(revision.header.stemming)


def retrain(store: Store, site: Store | None, name: str | None, config: Config) -> None:
    classifier = find_classifier(name) if name else None
    # Naming a classifier is also how a new model is given one.
    if not classifier and not store.read().header.revision:
        raise no_model(store.name)
    with Spool() as spool, store.writing():
        revision = Revision(store, site, spool, config)
        revision.rebuild(classifier)
        revision.commit(revision.header.stemming)


def no_model(place: str) -> ConfigError:
    return ConfigError(f"Nothing has been learned in {place}, so there is nothing to rebuild.")


def _settle_stemming(header: Header, wanted: str | None) -> str | None:
    """Return the stemming to learn with. The ledger holds no words, so it cannot change later."""
    if wanted is None or wanted == header.stemming:
        return header.stemming
    if any(header.messages):
        raise ConfigError(
            f"This model was trained with stemming set to {header.stemming or 'none'}. "
            "To change that, train from the mail again in a new home folder."
        )
    stemmer(wanted)
    return wanted


def _by_novelty(
    messages: list[Pending], store: Store, moves_correct: bool
) -> dict[Novelty, list[Pending]]:
    """Sort messages by what the ledger holds of them."""
    kinds: dict[Novelty, list[Pending]] = {kind: [] for kind in get_args(Novelty)}
    held = store.summaries([each.identity for each in messages])
    for message, entry in zip(messages, held, strict=True):
        kind = _novelty(message, entry)
        if kind == "moved" and moves_correct and message.standing != "firm":
            message = message._replace(standing="firm", by_folder=True)
        kinds[kind].append(message)
    return kinds


def _novelty(message: Pending, entry: Entry | None) -> Novelty:
    if entry is None:
        return "new"
    if entry.label != message.label:
        # A teacher may take back their own word, but must not wipe out anyone else's.
        is_anothers = message.teacher not in ("", entry.teacher) and entry.standing != "doubted"
        is_weaker = entry.standing == "firm" != message.standing
        return "outranked" if is_anothers or is_weaker else "moved"
    if message.standing == "firm" and entry.standing != "firm":
        return "confirmed"
    return "stale" if entry.tokenizer < message.tokenizer else "known"


def _one_of_each(messages: list[Pending], spool: Spool) -> tuple[list[Pending], set[bytes]]:
    """Return one copy of each message, and the identities of any that have both labels."""
    copies: dict[bytes, list[Pending]] = {}
    for message in messages:
        copies.setdefault(message.identity, []).append(message)
    chosen, conflicting = [], set()
    for name, group in copies.items():
        if len(group) == 1:
            chosen += group
        elif len({each.label for each in group}) > 1:
            conflicting.add(name)
        else:
            # Copies can differ in their trace headers. The order of arguments must not pick one.
            firm = [each for each in group if each.standing == "firm"]
            chosen.append(
                min(firm or group, key=lambda each: (each.arrival, spool.fetch(each.vector)))
            )
    return by_arrival(chosen), conflicting
