"""Labelled mail in arrival order, read once from an index or from folders."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from spamfilter.engine.model import classes_of
from spamfilter.engine.training.pending import Pending, prepare, vectors_of
from spamfilter.errors import MailboxError
from spamfilter.features.vectors import Vectors
from spamfilter.results import LABELS, Label, Lesson
from spamfilter.system.arrays import Integers
from spamfilter.system.spool import Slot, Spool


class Labelled(NamedTuple):
    label: Label
    source: str
    raw: bytes


class Corpus:
    """Messages and their vectors, kept in a nameless file. Use it in a `with` block.

    Mail that is `in_order` stays so. Any other is put in order by its dates.
    """

    def __init__(
        self,
        mail: Iterable[Labelled],
        *,
        in_order: bool,
        stemming: str | None = None,
        workers: int = 1,
    ) -> None:
        self.in_order = in_order
        self.stemming = stemming
        self.spool = Spool()
        stored: list[tuple[str, Slot]] = []

        def lessons() -> Iterator[Lesson]:
            for label, source, raw in mail:
                stored.append((source, self.spool.keep([raw])[0]))
                yield Lesson(raw, label)

        read = prepare(lessons(), "", stemming, self.spool, workers)
        order = range(len(read)) if in_order else _by_arrival(read)
        self.messages = [read[place] for place in order]
        self._stored = [stored[place] for place in order]
        self.labels = classes_of(each.label for each in self.messages)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.spool.close()

    def __len__(self) -> int:
        return len(self.messages)

    @cached_property
    def originals(self) -> Integers:
        """For each message, the place of the first with the same identity."""
        firsts: dict[bytes, int] = {}
        places = [firsts.setdefault(each.identity, at) for at, each in enumerate(self.messages)]
        return np.array(places, np.int64)

    @property
    def distinct(self) -> Integers:
        """The places of the messages that are no copy of an earlier one."""
        return np.unique(self.originals)

    def source(self, place: int) -> str:
        return self._stored[place][0]

    def raw(self, place: int) -> bytes:
        return self.spool.fetch(self._stored[place][1])

    def vectors(self, places: Iterable[int]) -> Vectors:
        return vectors_of((self.messages[place] for place in places), self.spool)


def _by_arrival(messages: list[Pending]) -> list[int]:
    """Order by date. A digest scatters undated mail and breaks ties, so labels play no part."""
    keys = [(each.arrival, each.identity, place) for place, each in enumerate(messages)]
    dated = [place for arrival, _, place in sorted(keys) if arrival]
    placed = [(rank / len(dated), place) for rank, place in enumerate(dated)]
    placed += [(int.from_bytes(name[:6]) / 2**48, place) for time, name, place in keys if not time]
    return [place for _, place in sorted(placed, key=lambda pair: pair[0])]


def read_index(index: str) -> list[tuple[Label, str]]:
    """Return the label and path on each line of an index in the TREC spam track's layout."""
    try:
        with open(index, encoding="utf-8-sig", errors="surrogateescape") as file:
            lines = [(number, line.split(None, 1)) for number, line in enumerate(file, 1)]
    except OSError as error:
        raise MailboxError(f"Cannot read the index {index}: {error.strerror}.") from error
    entries = []
    for number, words in lines:
        if not words or words[0].startswith("#"):
            continue
        label = words[0].lower()
        if len(words) < 2 or label not in LABELS:
            raise MailboxError(f"{index}, line {number}: expected `ham PATH` or `spam PATH`.")
        path = os.path.join(os.path.dirname(index), words[1].strip())
        if not os.path.isfile(path):
            raise MailboxError(f"{index}, line {number}: there is no file {path}.")
        entries.append((label, path))
    return entries


def read_files(entries: Iterable[tuple[Label, str]]) -> Iterator[Labelled]:
    for label, path in entries:
        with open(path, "rb") as file:
            yield Labelled(label, path, file.read())
