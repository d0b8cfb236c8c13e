"""Move the spam out of an inbox, and mark or move what is unsure."""

import os
from collections import Counter
from collections.abc import Sequence

from spamfilter.accounts.context import Context, Step
from spamfilter.accounts.copies import Copy, Folder
from spamfilter.accounts.judging import Judge
from spamfilter.accounts.report import Event
from spamfilter.accounts.rules import may_move
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import Mailbox, Mark
from spamfilter.mailboxes.durable import recovery_path, remove_durably, write_durably
from spamfilter.message.identity import identity
from spamfilter.results import Verdict


def check_movable(source: Mailbox, destination: Mailbox) -> None:
    for mailbox in (source, destination):
        if not mailbox.writable:
            raise mailbox.read_only()
    names = source.name, destination.name
    if names[0] == names[1] or (all(map(os.path.exists, names)) and os.path.samefile(*names)):
        raise MailboxError(f"{destination.name} is the mailbox being filtered. Name another.")


def read_note(path: str) -> Counter[bytes]:
    """Return the identities in a move that was cut short."""
    if not os.path.exists(path):
        return Counter()
    with open(path) as file:
        return Counter(map(bytes.fromhex, file))


class Sorter(Step):
    """Sorts inboxes. In a dry run it only says what it would move."""

    def __init__(self, context: Context, judge: Judge) -> None:
        super().__init__(context)
        self._judge = judge

    def sort(self, inbox: Folder, copies: Sequence[Copy], targets: dict[Verdict, Folder]) -> None:
        """Move each of the inbox's unsettled `copies` whose verdict has a target."""
        movable = [
            copy for copy in copies if copy.verdict in targets and may_move(copy, self._state.now)
        ]
        held = self._spam_filter.learned([copy.identity or b"" for copy in movable])
        movable = [
            copy
            for copy, learned in zip(movable, held, strict=True)
            if not learned or learned.label == copy.verdict
        ]
        # Nothing moves on an earlier round's word alone.
        self._judge.score(copy for copy in movable if copy not in self._judge.results)
        leaving = {copy for copy in movable if copy in self._judge.results}
        self._count_staying(inbox, copies, {copy for copy in leaving if copy.verdict in targets})
        for verdict, target in targets.items():
            group = [copy for copy in movable if copy in leaving and copy.verdict == verdict]
            events = {
                copy: Event.about(copy, "moved", *self._judge.results[copy], target.name)
                for copy in group
            }
            moved = group if self._dry_run else self._move(group, inbox, target)
            self._report.events += (events[copy] for copy in moved)

    def mark_unsure(self, inbox: Folder, copies: Sequence[Copy]) -> None:
        """Mark each unsure message once, and take the mark off one that is unsure no longer."""
        present = [copy for copy in copies if copy.folder == inbox and not copy.left_at]
        unsure = {
            copy
            for copy in present
            if (copy.verdict, copy.cause, copy.label) == ("unsure", "delivered", None)
        }
        changed = [copy for copy in present if (copy in unsure) != copy.is_marked]
        if self._dry_run or not changed:
            return
        mailbox = self._fetcher.mailbox(inbox)
        if keys := [copy.key for copy in changed if copy in unsure]:
            mailbox.mark(keys, Mark.UNSURE)
        if keys := [copy.key for copy in changed if copy not in unsure]:
            mailbox.unmark(keys, Mark.UNSURE)
        for copy in changed:
            copy.is_marked = copy in unsure
        self._state.save(changed)

    def _count_staying(self, inbox: Folder, copies: Sequence[Copy], leaving: set[Copy]) -> None:
        left = self._report.left
        for copy in copies:
            if copy not in leaving:
                unscored: Verdict = "unsure" if copy.cause == "delivered" else "ham"
                left["spared" if copy.verdict == "spam" else copy.verdict or unscored] += 1
        settled = (self._report.sizes[inbox] or 0) - len(copies) - self._state.count_unread(inbox)
        left["ham"] += settled

    def _move(self, copies: list[Copy], inbox: Folder, target: Folder) -> list[Copy]:
        """Return those that moved. After a crash, the next round neither repeats nor forgets.

        Were a move recorded beforehand, one that failed would look like a rescue; were it recorded
        only afterwards, one that a crash hid would look like a person's. Hence `bound_for`.
        """
        note = recovery_path(self._spam_filter.home, f"{inbox.name}\0{target.name}", "moving")
        noted = read_note(note)
        if not copies and not noted:
            return []
        source, destination = self._fetcher.mailbox(inbox), self._fetcher.mailbox(target)
        check_movable(source, destination)
        arrived = _arrivals(destination, noted)
        gone = [copy for copy in self._state.of(arrived) if copy.left_at and copy.bound_for]
        present = Counter(copy.identity or b"" for copy in copies)
        # Messages that are in both mailboxes. Counted, since a mailbox can hold one message twice.
        doubled = arrived & (present + arrived - noted)
        intended = present + arrived - doubled
        to_move: list[str] = []
        to_remove: list[str] = []
        for copy in copies:
            copy.bound_for = target.place
            doubled[copy.identity or b""] -= 1
            (to_remove if doubled[copy.identity or b""] >= 0 else to_move).append(copy.key)
        self._state.save(copies)
        self._state.commit()
        write_durably(note, (each.hex().encode() + b"\n" for each in intended.elements()))
        new_keys = source.move(to_move, destination) if to_move else {}
        if to_remove:
            source.remove(to_remove)
        moved = [copy for copy in copies if copy.key not in source.failures]
        for copy in (*moved, *gone):
            self._arrive(copy, target, new_keys.get(copy.key) if target.is_started else None)
        self._state.save((*moved, *gone))
        self._state.commit()
        remove_durably(note)
        return moved

    def _arrive(self, copy: Copy, target: Folder, key: str | None) -> None:
        """Put a copy under its new key. If that is not known, it will be met there and traced."""
        copy.place, copy.cause, copy.bound_for = target.place, "sorted", None
        copy.since, copy.is_backlog = self._state.now, False
        if key:
            copy.folder, copy.key = target, key
        else:
            copy.key, copy.left_at = "", self._state.now


def _arrivals(destination: Mailbox, noted: Counter[bytes]) -> Counter[bytes]:
    """Find which messages of an unfinished move reached the destination."""
    if not noted:
        return Counter()
    destination.append([])  # The crash may have come before it was created.
    return Counter(identity(mail.raw) for mail in destination.read()) & noted
