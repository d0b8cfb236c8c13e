"""Mail that is ready to be learned, and the order to learn it in."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from spamfilter.engine.reading import read_packed
from spamfilter.features.fields import TOKENIZER_VERSION
from spamfilter.features.packing import unpack
from spamfilter.features.vectors import Vectors
from spamfilter.message.arrival import arrival_time
from spamfilter.message.identity import identity
from spamfilter.message.wrappers import original
from spamfilter.results import LABELS, Label, Lesson, Standing
from spamfilter.store.entries import Entry
from spamfilter.system.arrays import Integers
from spamfilter.system.parallel import batches, ordered_map
from spamfilter.system.spool import Slot, Spool

# How many vectors are unpacked at once.
CHUNK = 256


class Pending(NamedTuple):
    """A message that has been read and is yet to be weighed."""

    identity: bytes
    label: Label
    standing: Standing
    teacher: str
    tokenizer: int
    arrival: int
    vector: Slot
    """Where its packed vector waits in a spool. That is empty if the message was unreadable."""
    overrules: bool = False
    """It is being weighed again, and overruled the model when it was first learned."""
    by_folder: bool = False
    """It is firm only for now, because its folder changed its label. Another folder may too."""

    def entry(self, weight: int, measures: bytes, is_doubted: bool, overrules: bool) -> Entry:
        """Return its entry for the ledger, less the vector."""
        standing = "doubted" if is_doubted else self.standing
        if self.by_folder:
            # With no measures, it stays out of the calibration as any correction does.
            standing, measures = "assumed", b""
        return Entry(
            self.identity,
            self.label,
            weight,
            measures,
            b"",
            standing,
            self.tokenizer,
            self.teacher,
            overrules,
        )


def prepare(
    lessons: Iterable[Lesson], teacher: str, stemming: str | None, spool: Spool, workers: int
) -> list[Pending]:
    """Read lessons, in the order given."""
    said: deque[tuple[Label, Standing]] = deque()

    def messages() -> Iterator[bytes]:
        for raw, label, firm in lessons:
            said.append((label, "firm" if firm and not teacher else "assumed"))
            yield raw

    answers = ordered_map(partial(_read_batch, stemming), batches(messages()), workers)
    return [
        Pending(name, *said.popleft(), teacher, TOKENIZER_VERSION, arrival, vector)
        for identities, arrivals, vectors in answers
        for name, arrival, vector in zip(identities, arrivals, spool.keep(vectors), strict=True)
    ]


def _read_batch(
    stemming: str | None, messages: list[bytes]
) -> tuple[list[bytes], list[int], list[bytes]]:
    # Another filter's report is known by its own identity, but teaches what it wraps.
    originals = list(map(original, messages))
    vectors = read_packed(originals, stemming)
    return list(map(identity, messages)), list(map(arrival_time, originals)), vectors


def from_ledger(entry: Entry, spool: Spool) -> Pending:
    """Make an entry ready to be weighed again. Any doubt of it is then settled anew."""
    standing: Standing = "firm" if entry.standing == "firm" else "assumed"
    (vector,) = spool.keep([entry.vector])
    return Pending(
        entry.identity,
        entry.label,
        standing,
        entry.teacher,
        entry.tokenizer,
        0,
        vector,
        entry.overrules,
    )


def by_arrival(messages: Iterable[Pending]) -> list[Pending]:
    return sorted(messages, key=attrgetter("arrival", "identity"))


def interleave(ordered: list[Pending]) -> list[Pending]:
    """Deal the two classes together evenly, each keeping its order.

    A message's weight depends on what was learned before it. Years of ham beside a month of spam
    must not be learned as all ham and then all spam.
    """
    placed = []
    for label in LABELS:
        group = [message for message in ordered if message.label == label]
        placed += [((rank + 0.5) / len(group), label, each) for rank, each in enumerate(group)]
    return [message for _, _, message in sorted(placed)]


def growing_chunks(count: int, learned: int) -> Iterator[slice]:
    """Cut messages into chunks that are weighed together: small while each still teaches much."""
    start = 0
    while start < count:
        size = min(max((learned + start) // 32, 1), 128)
        yield slice(start, start + size)
        start += size


def in_chunks(
    messages: Sequence[Pending], places: Integers
) -> Iterator[tuple[Integers, list[Pending]]]:
    """Yield some of those places at a time, with their messages."""
    for start in range(0, len(places), CHUNK):
        some = places[start : start + CHUNK]
        yield some, [messages[place] for place in some.tolist()]


def vectors_of(messages: Iterable[Pending], spool: Spool) -> Vectors:
    return unpack([spool.fetch(each.vector) for each in messages])
