"""The one place where the stages are chained: bytes, fields, vectors, scores, verdicts."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Self, TypeVar

from spamfilter.config import Config, load_config
from spamfilter.engine import verdicts
from spamfilter.engine.live import LiveModel
from spamfilter.engine.reading import read_all, read_or_give_up
from spamfilter.engine.senders.lists import Lists
from spamfilter.engine.status import describe, read_status
from spamfilter.message.fields import Fields
from spamfilter.results import (
    LABELS,
    Change,
    Explanation,
    Forgetting,
    Learned,
    Lesson,
    Result,
    Status,
    Taught,
    Training,
)
from spamfilter.store import open_store
from spamfilter.store.base import Store
from spamfilter.system.home import find_home
from spamfilter.system.parallel import batches, ordered_map

if TYPE_CHECKING:
    from spamfilter.engine.senders.junking import Junking

Answer = TypeVar("Answer")


class SpamFilter:
    """Learns, forgets, classifies and explains raw messages. Use it from one thread at a time.

    `home` is the folder of the model, and `user` adds that user's own model to the site's.
    `workers` above 1 spreads large inputs over that many cores. A `config` stands in for
    `config.toml` and SPAMFILTER_STORE. Nothing is created until it learns.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        user: str | None = None,
        workers: int = 1,
        config: Config | None = None,
    ) -> None:
        self.home = find_home(home)
        self.config = config or load_config(self.home)
        self._workers = workers
        site = LiveModel(open_store(self.home, self.config))
        self._live = site if user is None else LiveModel(self._user_store(user), site)
        self._owns_site = True
        self._site_lists = Lists(self.home)
        self._lists = self._site_lists if user is None else Lists(self.home, user, self._site_lists)

    def for_user(self, user: str) -> "SpamFilter":
        """Return a filter for one user that shares this one's model of the site, and its thread."""
        theirs = self.with_lists_of(user)
        theirs._live = LiveModel(self._user_store(user), self._live.site or self._live)
        theirs._owns_site = False
        return theirs

    def with_lists_of(self, user: str) -> "SpamFilter":
        """Return a filter that shares this one's model, but goes by a user's lists of senders."""
        theirs = copy(self)
        theirs._lists = Lists(self.home, user, self._site_lists)
        return theirs

    def learn(
        self,
        ham: Iterable[bytes] = (),
        spam: Iterable[bytes] = (),
        *,
        stemming: str | None = None,
        firm: bool | None = None,
    ) -> Training:
        """Learn all the messages or none. Known ones are skipped, or relabelled if need be.

        `firm` says that a person labelled each one. Unless it is given, only a lone message is.
        """
        labelled = zip(LABELS, (ham, spam), strict=True)
        given = ((raw, label) for label, messages in labelled for raw in _many(messages))
        first = list(islice(given, 2))
        is_firm = len(first) == 1 if firm is None else firm
        lessons = (Lesson(raw, label, is_firm) for raw, label in chain(first, given))
        return self.teach(lessons, stemming=stemming, moves_correct=True).training

    def teach(
        self,
        lessons: Iterable[Lesson],
        *,
        stemming: str | None = None,
        teacher: str = "",
        moves_correct: bool = False,
    ) -> Taught:
        """Learn in one commit. A `teacher` is one of a site's users, whose word is never firm.

        `moves_correct` has any lesson that changes a label take effect as a correction does.
        """
        from spamfilter.engine.training import changes

        junking = None if teacher else self._junking()
        taught = changes.teach(
            self._store,
            self._site,
            junking.watch(lessons) if junking else lessons,
            stemming,
            teacher,
            moves_correct,
            self.config,
            self._workers,
        )
        if junking:
            # Spam that has merely expired was still junked.
            junking.settle(change for change in taught.changes if change.after)
        return taught

    def forget(self, messages: Iterable[bytes]) -> Forgetting:
        """Take out exactly what learning these messages put in."""
        from spamfilter.message.identity import identity

        wanted = dict.fromkeys(map(identity, _many(messages)))
        forgotten = sum(change.identity in wanted for change in self.restore(wanted))
        return Forgetting(forgotten, len(wanted) - forgotten)

    def restore(self, wanted: Mapping[bytes, Learned | None]) -> list[Change]:
        """Relabel learned messages by their identities, without the mail. None forgets one."""
        from spamfilter.engine.training import changes

        junking = self._junking()
        made = changes.restore(self._store, self._site, wanted, self.config)
        if junking:
            junking.settle(made)
        return made

    def retrain(self, classifier: str | None = None) -> None:
        """Rebuild the model from its ledger, with another classifier if one is named."""
        from spamfilter.engine.training import changes

        changes.retrain(self._store, self._site, classifier, self.config)

    def classify(self, raw: bytes) -> Result:
        return self.classify_read([read_or_give_up(raw)])[0]

    def classify_read(self, batch: Sequence[Fields]) -> list[Result]:
        """Judge messages that `read_or_give_up` has parsed, perhaps in another process."""
        return self._judge(self._live, batch)

    def classify_many(self, messages: Iterable[bytes]) -> Iterator[Result]:
        """Stream results in order, reading a few batches ahead."""
        return self._stream(self._judge, messages)

    def explain(self, raw: bytes) -> Explanation:
        return self._explain(None, self._live, [read_or_give_up(raw)])[0]

    def explain_many(self, messages: Iterable[bytes], max_clues: int) -> Iterator[Explanation]:
        """Stream explanations with only about that many clues each way, which is much faster."""
        return self._stream(partial(self._explain, max_clues), messages)

    def learned(self, identities: Sequence[bytes]) -> list[Learned | None]:
        """Say what the model holds of each message, given its `identity`."""
        return [entry and describe(entry) for entry in self._store.summaries(identities)]

    def taught_by(self, teacher: str) -> list[bytes]:
        """Return the identity of every message that one of a site's users has taught it."""
        counts = zip(LABELS, self._store.read().header.messages, strict=True)
        entries = (entry for label, count in counts for entry in self._store.newest(label, count))
        return [entry.identity for entry in entries if entry.teacher == teacher]

    def status(self) -> Status:
        status = read_status(self.home, self.config, self._store, self._site)
        # A list that cannot be read leaves mail unscored, which `doctor` must hear of.
        self._lists.refresh(self.config)
        return status

    def model_id(self) -> str | None:
        """Return a name that changes only when the model is created anew."""
        return self._store.read().header.model_id or None

    def lists_version(self) -> str:
        """Return a text that changes when the lists of senders do, and is empty while they are."""
        return self._lists.version(self.config)

    def blocks_anyone(self) -> bool:
        """If so, even an untrained model finds spam."""
        return self._lists.blocks_anyone()

    def trusted_servers(self) -> Collection[str]:
        return self._lists.trusted_servers(self.config)

    def preload(self) -> None:
        """Keep the whole model in memory, and score with it whenever the store fails."""
        self._live.preload()

    def reload(self, config: Config) -> None:
        """Take new settings for the same store, and keep the counts that are in memory."""
        self.config = config

    @property
    def memory_bytes(self) -> int:
        return self._live.stored.memory_bytes

    def close(self) -> None:
        self._store.close()
        if self._site and self._owns_site:
            self._site.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _store(self) -> Store:
        return self._live.store

    @property
    def _site(self) -> Store | None:
        return self._live.site.store if self._live.site else None

    def _junking(self) -> "Junking | None":
        """Only the model's owner has correspondents."""
        from spamfilter.engine.senders.junking import Junking

        return None if self._site else Junking(self.home, self.trusted_servers())

    def _user_store(self, user: str) -> Store:
        return open_store(self.home, self.config, user)

    def _stream(
        self, work: Callable[[LiveModel, list[Fields]], list[Answer]], messages: Iterable[bytes]
    ) -> Iterator[Answer]:
        faults: list[Exception] = []

        def until_fault() -> Iterator[bytes]:
            try:
                yield from _many(messages)
            except Exception as error:
                # The messages that were read before it still get their answers.
                faults.append(error)

        def using(live: LiveModel) -> Callable[[list[bytes]], list[Answer]]:
            return lambda batch: work(live, read_all(batch))

        jobs = batches(until_fault())
        here = using(self._live)
        for answers in ordered_map(here, jobs, self._workers, lambda: using(self._live.frozen())):
            yield from answers
        if faults:
            raise faults[0]

    def _judge(self, live: LiveModel, batch: Sequence[Fields]) -> list[Result]:
        stored, vectors = live.read(batch)
        scored = verdicts.judge(stored.model, batch, vectors, self.config)
        return self._lists.overrule(batch, scored, self.config)

    def _explain(
        self, max_clues: int | None, live: LiveModel, batch: Sequence[Fields]
    ) -> list[Explanation]:
        from spamfilter.engine.explaining import explain

        stored, vectors = live.read(batch)
        scored = verdicts.judge(stored.model, batch, vectors, self.config)
        results = self._lists.overrule(batch, scored, self.config)
        return explain(stored.model, batch, vectors, stored.header.stemming, results, max_clues)


def _many(messages: Iterable[bytes]) -> Iterable[bytes]:
    """Take a lone message as a list of one, rather than as a run of numbers."""
    return [messages] if isinstance(messages, bytes) else messages
