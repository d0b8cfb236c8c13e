"""Labelled mail in arrival order, read once from an index or from folders."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from spamfilter.engine.reading import read_packed
from spamfilter.errors import MailboxError
from spamfilter.features.packing import unpack
from spamfilter.features.vectors import Vectors
from spamfilter.message.arrival import arrival_time
from spamfilter.message.identity import identity
from spamfilter.results import LABELS
from spamfilter.system.arrays import Integers
from spamfilter.system.parallel import batches, ordered_map


class Labelled(NamedTuple):
    label: int
    source: str
    raw: bytes


class _Span(NamedTuple):
    length: int
    offset: int


class _Message(NamedTuple):
    label: int
    source: str
    raw: _Span
    identity: bytes
    arrival: int
    vector: _Span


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
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by __exit__)
        given: list[tuple[int, str, _Span]] = []

        def raw_messages() -> Iterator[bytes]:
            for label, source, raw in mail:
                given.append((label, source, self._keep(raw)))
                yield raw

        answers = ordered_map(partial(_read, stemming), batches(raw_messages()), workers)
        read = [(name, time, self._keep(vector)) for each in answers for name, time, vector in each]
        self._file.flush()
        messages = [_Message(*first, *second) for first, second in zip(given, read, strict=True)]
        self._messages = messages if in_order else _by_arrival(messages)
        self.labels: Integers = np.array([each.label for each in self._messages], np.int64)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._messages)

    @cached_property
    def originals(self) -> Integers:
        """For each message, the place of the first with the same identity."""
        firsts: dict[bytes, int] = {}
        places = [firsts.setdefault(each.identity, at) for at, each in enumerate(self._messages)]
        return np.array(places, np.int64)

    @property
    def distinct(self) -> Integers:
        """The places of the messages that are no copy of an earlier one."""
        return np.unique(self.originals)

    def source(self, place: int) -> str:
        return self._messages[place].source

    def raw(self, place: int) -> bytes:
        return self._fetch(self._messages[place].raw)

    def vectors(self, places: Iterable[int]) -> Vectors:
        return unpack([self._fetch(self._messages[place].vector) for place in places])

    def _keep(self, data: bytes) -> _Span:
        offset = self._file.tell()
        return _Span(self._file.write(data), offset)

    def _fetch(self, span: _Span) -> bytes:
        return os.pread(self._file.fileno(), *span)


def _read(stemming: str | None, messages: list[bytes]) -> list[tuple[bytes, int, bytes]]:
    vectors = read_packed(messages, stemming)
    return list(zip(map(identity, messages), map(arrival_time, messages), vectors, strict=True))


def _by_arrival(messages: list[_Message]) -> list[_Message]:
    """Sort by date. A digest scatters undated mail and breaks ties, so that labels play no part."""
    dated = sorted((each for each in messages if each.arrival), key=lambda each: each.identity)
    dated.sort(key=lambda each: each.arrival)
    placed = [(rank / len(dated), each) for rank, each in enumerate(dated)]
    placed += [
        (int.from_bytes(each.identity[:6]) / 2**48, each) for each in messages if not each.arrival
    ]
    return [each for _, each in sorted(placed, key=lambda pair: pair[0])]


def read_index(index: str) -> list[tuple[int, str]]:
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
        entries.append((LABELS.index(label), path))
    return entries


def read_files(entries: Iterable[tuple[int, str]]) -> Iterator[Labelled]:
    for label, path in entries:
        with open(path, "rb") as file:
            yield Labelled(label, path, file.read())
