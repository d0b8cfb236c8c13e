"""Mail that is ready to be learned, and the order to learn it in."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from spamfilter.engine.reading import read_packed
from spamfilter.errors import StoreError
from spamfilter.message.arrival import arrival_time
from spamfilter.message.identity import identity
from spamfilter.system.parallel import batches, ordered_map


class Lesson(NamedTuple):
    """A message to learn. Its vector waits in a Spool."""

    identity: bytes
    label: int
    arrival: int
    offset: int
    length: int


class Spool:
    """A nameless file of vectors, so that memory does not grow with the mail."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed by __exit__)
        self._size = 0

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def keep(self, messages: Iterable[tuple[bytes, int, int, bytes]]) -> list[Lesson]:
        """Take each message's identity, label, arrival time and packed vector."""
        lessons, vectors = [], []
        for name, label, arrival, vector in messages:
            lessons.append(Lesson(name, label, arrival, self._size, len(vector)))
            vectors.append(vector)
            self._size += len(vector)
        data = memoryview(b"".join(vectors))
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise StoreError(
                f"Cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}. "
                "The model is unchanged. Make room there, or set TMPDIR."
            ) from error
        return lessons

    def vector(self, lesson: Lesson) -> bytes:
        return os.pread(self._file.fileno(), lesson.length, lesson.offset)


def prepare(
    ham: Iterable[bytes], spam: Iterable[bytes], stemming: str | None, spool: Spool, workers: int
) -> list[Lesson]:
    """Read mail into lessons, in the order given. One that is unreadable has an empty vector."""
    jobs = ((label, batch) for label, mail in enumerate((ham, spam)) for batch in batches(mail))
    answers = ordered_map(partial(_prepare_batch, stemming), jobs, workers)
    return [lesson for answer in answers for lesson in spool.keep(answer)]


def _prepare_batch(
    stemming: str | None, job: tuple[int, list[bytes]]
) -> list[tuple[bytes, int, int, bytes]]:
    label, messages = job
    return [
        (identity(raw), label, arrival_time(raw), vector)
        for raw, vector in zip(messages, read_packed(messages, stemming), strict=True)
    ]


def by_arrival(lessons: Iterable[Lesson]) -> list[Lesson]:
    return sorted(lessons, key=attrgetter("arrival", "identity"))


def interleave(ordered: list[Lesson]) -> list[Lesson]:
    """Deal the two classes together evenly, each keeping its order.

    A message's weight depends on what was learned before it. Years of ham beside a month of spam
    must not be learned as all ham and then all spam.
    """
    placed = []
    for label in (0, 1):
        group = [lesson for lesson in ordered if lesson.label == label]
        placed += [((rank + 0.5) / len(group), label, each) for rank, each in enumerate(group)]
    return [lesson for _, _, lesson in sorted(placed)]


def growing_chunks(lessons: list[Lesson], learned: int) -> Iterator[list[Lesson]]:
    """Cut lessons into chunks that are weighed together: small while each still teaches much."""
    start = 0
    while start < len(lessons):
        size = min(max((learned + start) // 32, 1), 128)
        yield lessons[start : start + size]
        start += size
