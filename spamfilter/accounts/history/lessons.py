"""Turn what a training changed into entries."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from spamfilter.accounts.history.acts import (
    MAX_NAMED_LESSONS,
    Act,
    Entry,
    Heading,
    word_of,
)
from spamfilter.accounts.history.naming import lasting_path, lasting_source, read_heading
from spamfilter.mailboxes.base import Mail
from spamfilter.results import Change, Learned


@dataclass(eq=False)
class _Group:
    size: int = 0
    named: list[tuple[str, Heading]] = field(default_factory=list)
    """The source and heading of each of the first few."""


class LessonLog:
    """Notes where each lesson came from, to name it in the history once the model has learned."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, str], _Group] = {}
        self._order: list[_Group] = []

    def note(self, folder: str, why: str, mail: Mail, raw: bytes) -> None:
        """`raw` is the message of the lesson, which may be attached to `mail`."""
        group = self._groups.get((folder, why)) or self._groups.setdefault((folder, why), _Group())
        self._order.append(group)
        group.size += 1
        if group.size <= MAX_NAMED_LESSONS:
            group.named.append((lasting_source(mail), read_heading(raw)))

    def noting(self, mails: Iterable[Mail], folder: str, why: str) -> Iterator[bytes]:
        for mail in mails:
            self.note(folder, why, mail, mail.raw)
            yield mail.raw

    def add_to(self, act: Act, identities: Sequence[bytes], changes: Sequence[Change]) -> None:
        """Take the identity of each message that was noted, in the same order."""
        act.changes += changes
        pending = {change.identity: change for change in changes}
        members: dict[_Group, list[bytes]] = {group: [] for group in self._groups.values()}
        for group, identity in zip(self._order, identities, strict=True):
            members[group].append(identity)
        for (folder, why), group in self._groups.items():
            if group.size > MAX_NAMED_LESSONS:
                changed = (pending.pop(each) for each in members[group] if each in pending)
                add_many(act, changed, why, lasting_path(folder))
                continue
            for identity, (source, heading) in zip(members[group], group.named, strict=True):
                if identity in pending:
                    add_each(act, [pending.pop(identity)], why)
                    act.sources[identity], act.headings[identity] = source, heading
        add_changes(act, [change for change in pending.values() if not change.after], "expired")


def add_changes(act: Act, changes: Sequence[Change], why: str) -> None:
    """Add entries for changes that were made without the mail."""
    if len(changes) > MAX_NAMED_LESSONS:
        add_many(act, changes, why, "")
    else:
        add_each(act, changes, why)


def add_each(act: Act, changes: Iterable[Change], why: str) -> None:
    act.entries += filter(None, (_entry(*change, why) for change in changes))


def add_many(act: Act, changes: Iterable[Change], why: str, folder: str) -> None:
    stand_in = b"folder " + os.fsencode(folder)
    counts: Counter[Entry] = Counter()
    for (before, after), count in Counter(change[1:] for change in changes).items():
        if entry := _entry(stand_in, before, after, why):
            counts[entry] += count
            act.sources[stand_in] = folder
    act.entries += (entry._replace(messages=count) for entry, count in counts.items())


def _entry(
    identity: bytes, before: Learned | None, after: Learned | None, why: str
) -> Entry | None:
    if word_of(before) == word_of(after):
        return None
    if after:
        return Entry("learned", identity, after.label, why, standing=after.standing)
    return before and Entry("forgot", identity, before.label, why)
