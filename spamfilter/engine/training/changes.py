"""Learn, forget and rebuild: each is one revision of the store, or nothing."""

from collections.abc import Iterable

from spamfilter.config import Config
from spamfilter.engine.model import check_classifier
from spamfilter.engine.training.lessons import Lesson, Spool, by_arrival, interleave, prepare
from spamfilter.engine.training.revision import Revision
from spamfilter.errors import ConfigError
from spamfilter.features.folding import stemmer
from spamfilter.message.identity import identity
from spamfilter.results import Forgetting, Training
from spamfilter.store.base import Header, Store

# A few messages taught by hand are corrections. A folder holds some misfiled mail, which must not
# be forced on the model.
MAX_CORRECTIONS = 20


def learn(
    store: Store,
    ham: Iterable[bytes],
    spam: Iterable[bytes],
    stemming: str | None,
    config: Config,
    workers: int,
) -> Training:
    stemming = _settle_stemming(store.read().header, stemming)
    with Spool() as spool:
        # The mail is read first, so that a slow mailbox holds up no other writer.
        given = prepare(ham, spam, stemming, spool, workers)
        readable = [lesson for lesson in given if lesson.length]
        lessons, conflicting = _one_of_each(readable, spool)
        with store.writing():
            revision = Revision(store, spool, config)
            if _settle_stemming(revision.header, stemming) != stemming:
                raise ConfigError("The model's stemming changed meanwhile. Train again.")
            new, moved = _new_and_moved(lessons, store)
            revision.unlearn([lesson.identity for lesson in moved])
            fresh = interleave(by_arrival(new + moved))
            # Known mail is counted too, or the oldest of too large a folder would return each time.
            if len(lessons) > config.max_messages:
                too_old = set(interleave(lessons)[: -config.max_messages])
                fresh = [lesson for lesson in fresh if lesson not in too_old]
            excess = max(revision.messages + len(fresh) - config.max_messages, 0)
            revision.expire(excess)
            if fresh or moved or excess:
                revision.learn(fresh)
                could_err = all(revision.header.messages)
                corrections = fresh if could_err and len(fresh) <= MAX_CORRECTIONS else moved
                revision.corrections.update(lesson.identity for lesson in corrections)
                revision.commit(stemming)
    unknown = len(new) + len(moved)
    return Training(
        new=len(new),
        relabelled=len(moved),
        known=sum(lesson.identity not in conflicting for lesson in readable) - unknown,
        conflicting=len(conflicting),
        unreadable=len(given) - len(readable),
        expired=excess + unknown - len(fresh),
    )


def forget(store: Store, messages: Iterable[bytes], config: Config) -> Forgetting:
    identities = list(dict.fromkeys(map(identity, messages)))
    forgotten = 0
    if any(label is not None for label in store.labels(identities)):
        with Spool() as spool, store.writing():
            revision = Revision(store, spool, config)
            if forgotten := revision.unlearn(identities):
                revision.commit(revision.header.stemming)
    return Forgetting(forgotten, len(identities) - forgotten)


def retrain(store: Store, classifier: str | None, config: Config) -> None:
    if classifier:
        check_classifier(classifier)
    with Spool() as spool, store.writing():
        revision = Revision(store, spool, config)
        revision.rebuild(classifier)
        revision.commit(revision.header.stemming)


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


def _new_and_moved(lessons: list[Lesson], store: Store) -> tuple[list[Lesson], list[Lesson]]:
    """Return those that the ledger lacks, and those that it holds under the other label."""
    held = list(zip(lessons, store.labels([each.identity for each in lessons]), strict=True))
    return (
        [lesson for lesson, label in held if label is None],
        [lesson for lesson, label in held if label == 1 - lesson.label],
    )


def _one_of_each(lessons: list[Lesson], spool: Spool) -> tuple[list[Lesson], set[bytes]]:
    """Return one copy of each message, and the identities of any that have both labels."""
    copies: dict[bytes, list[Lesson]] = {}
    for lesson in lessons:
        copies.setdefault(lesson.identity, []).append(lesson)
    chosen, conflicting = [], set()
    for name, group in copies.items():
        if len(group) == 1:
            chosen += group
        elif len({lesson.label for lesson in group}) > 1:
            conflicting.add(name)
        else:
            # Copies can differ in their trace headers. The order of arguments must not pick one.
            chosen.append(min(group, key=lambda lesson: (lesson.arrival, spool.vector(lesson))))
    return by_arrival(chosen), conflicting
