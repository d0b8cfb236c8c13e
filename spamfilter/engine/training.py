"""Learn, forget and rebuild: each is one revision of the store, or nothing."""

from collections.abc import Iterable

from spamfilter.engine.lessons import Lesson, Spool, by_arrival, interleave, prepare
from spamfilter.engine.revision import Revision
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
    max_messages: int,
    workers: int,
) -> Training:
    stemming = _settle_stemming(store.read().header, stemming)
    with Spool() as spool:
        # The mail is read first, so that a slow mailbox holds up no other writer.
        given = prepare(ham, spam, stemming, spool, workers)
        lessons, conflicting = _one_of_each([lesson for lesson in given if lesson.length], spool)
        with store.writing():
            revision = Revision(store, spool)
            if _settle_stemming(revision.header, stemming) != stemming:
                raise ConfigError("The model's stemming changed meanwhile. Train again.")
            learned = store.labels([lesson.identity for lesson in lessons])
            new = [each for each, label in zip(lessons, learned, strict=True) if label is None]
            moved = [
                each
                for each, label in zip(lessons, learned, strict=True)
                if label == 1 - each.label
            ]
            revision.unlearn([lesson.identity for lesson in moved])
            # Known mail is counted too, or the oldest of too large a folder would return each time.
            too_old = set(
                interleave(lessons)[:-max_messages] if len(lessons) > max_messages else ()
            )
            fresh = [each for each in interleave(by_arrival(new + moved)) if each not in too_old]
            excess = max(revision.messages + len(fresh) - max_messages, 0)
            expired = excess + len(new) + len(moved) - len(fresh)
            revision.expire(excess)
            if fresh or moved or excess:
                revision.learn(fresh)
                corrections = fresh if len(fresh) <= MAX_CORRECTIONS else moved
                revision.corrections.update(lesson.identity for lesson in corrections)
                revision.commit(stemming)
    unreadable = sum(not lesson.length for lesson in given)
    repeats = len(given) - unreadable - len(lessons) - sum(conflicting.values())
    known = len(lessons) - len(new) - len(moved) + repeats
    return Training(len(new), len(moved), known, len(conflicting), unreadable, expired)


def forget(store: Store, messages: Iterable[bytes]) -> Forgetting:
    identities = list(dict.fromkeys(map(identity, messages)))
    forgotten = 0
    if any(label is not None for label in store.labels(identities)):
        with Spool() as spool, store.writing():
            revision = Revision(store, spool)
            if forgotten := revision.unlearn(identities):
                revision.commit(revision.header.stemming)
    return Forgetting(forgotten, len(identities) - forgotten)


def retrain(store: Store, classifier: str | None) -> None:
    with Spool() as spool, store.writing():
        revision = Revision(store, spool)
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


def _one_of_each(lessons: list[Lesson], spool: Spool) -> tuple[list[Lesson], dict[bytes, int]]:
    """Return one copy of each message, and how many copies there are of any with both labels."""
    copies: dict[bytes, list[Lesson]] = {}
    for lesson in lessons:
        copies.setdefault(lesson.identity, []).append(lesson)
    chosen, conflicting = [], {}
    for name, group in copies.items():
        if len(group) == 1:
            chosen += group
        elif len({lesson.label for lesson in group}) > 1:
            conflicting[name] = len(group)
        else:
            # Copies can differ in their trace headers. The order of arguments must not pick one.
            chosen.append(min(group, key=lambda lesson: (lesson.arrival, spool.vector(lesson))))
    return by_arrival(chosen), conflicting
