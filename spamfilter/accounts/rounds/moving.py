"""Move the spam out of an inbox, and mark or move what is unsure."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from spamfilter.accounts.history.acts import Entry, Move
from spamfilter.accounts.history.naming import lasting_path, lasting_source
from spamfilter.accounts.rounds.context import Context, Step
from spamfilter.accounts.rounds.copies import UNDECIDED, Cause, Copy, Folder
from spamfilter.accounts.rounds.judging import Judge, entry_for
from spamfilter.accounts.rounds.report import Event
from spamfilter.accounts.rounds.rules import may_move
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import Mail, Mailbox, Mark
from spamfilter.mailboxes.durable import recovery_path, remove_durably, write_durably
from spamfilter.message.identity import identity
from spamfilter.results import Learned, Verdict

# This much other mail may reach a folder between a move to it and our look for the new keys.
_MAX_INTERLOPERS = 20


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


class Mover(Step):
    """Moves mail such that the state knows the move for ours, whenever a crash may come."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._new_keys: dict[Copy, str] = {}

    def note_moves(
        self,
        moved: Sequence[Copy],
        source: Folder,
        target: Folder,
        held: Mapping[bytes, Learned | None],
    ) -> None:
        """Find any new keys that the move did not give, and note the moves in the act."""
        mailbox = self._fetcher.mailbox(target)
        unplaced = Counter(copy.identity or b"" for copy in moved if copy not in self._new_keys)
        found: defaultdict[bytes, list[Mail]] = defaultdict(list)
        # The mail has moved, so a failure to find it again is no failure of the move.
        with suppress(MailboxError, OSError):
            for name, mail in _newest(mailbox, unplaced):
                found[name].append(Mail(b"", lasting_source(mail), mail.key))
        for copy in moved:
            name = copy.identity or b""
            if key := self._new_keys.get(copy, ""):
                self._act.sources[name] = lasting_path(mailbox.source(key))
            elif found[name]:
                _, self._act.sources[name], key, *_ = found[name].pop()
                # In an mbox, two copies of one message share a key.
                if target.is_started and not self._state.at(target, [key]):
                    copy.folder, copy.key, copy.left_at = target, key, None
                    self._state.save([copy])
            self._act.moves.append(Move(name, source.name, target.name, key, held[name]))

    def _carry(
        self,
        copies: Sequence[Copy],
        twins: Collection[Copy],
        source: Folder,
        target: Folder,
        note: str,
        intended: Counter[bytes],
        cause: Cause,
    ) -> list[Copy]:
        """Return the copies that moved. The `twins` among them are there already, and just leave.

        Were a move recorded beforehand, one that failed would look like a rescue; were it recorded
        only afterwards, one that a crash hid would look like a person's. Hence `bound_for`.
        """
        mailbox, destination = self._fetcher.mailbox(source), self._fetcher.mailbox(target)
        check_movable(mailbox, destination)
        for copy in copies:
            copy.bound_for = target.place
            if cause == "undone":
                copy.cause = cause
        self._state.save(copies)
        self._state.commit()
        write_durably(note, (each.hex().encode() + b"\n" for each in intended.elements()))
        to_move = [copy.key for copy in copies if copy not in twins]
        new_keys = mailbox.move(to_move, destination) if to_move else {}
        if twins:
            mailbox.remove([copy.key for copy in twins])
        moved = [copy for copy in copies if copy.key not in mailbox.failures]
        for copy in moved:
            if key := new_keys.get(copy.key):
                self._new_keys[copy] = key
            self._arrive(copy, target, key if target.is_started else None, cause)
        self._state.save(moved)
        self._state.commit()
        return moved

    def _arrive(self, copy: Copy, target: Folder, key: str | None, cause: Cause) -> None:
        """Put a copy under its new key. If that is not known, it will be met there and traced."""
        copy.place, copy.cause, copy.bound_for = target.place, cause, None
        copy.since, copy.is_backlog = self._state.now, False
        if key or cause == "undone":
            # A copy is traced only within its account, and `filter` can move mail out of one.
            copy.folder = target
        copy.key, copy.left_at = (key, None) if key else ("", self._state.now)


class Sorter(Mover):
    """Sorts inboxes. In a dry run it only says what it would move."""

    def __init__(self, context: Context, judge: Judge) -> None:
        super().__init__(context)
        self._judge = judge

    def sort(self, inbox: Folder, copies: Sequence[Copy], targets: dict[Verdict, Folder]) -> None:
        """Move each of the inbox's unsettled `copies` whose verdict has a target."""
        movable = [
            copy for copy in copies if copy.verdict in targets and may_move(copy, self._state.now)
        ]
        names = [copy.identity or b"" for copy in movable]
        held = dict(zip(names, self._spam_filter.learned(names), strict=True))
        movable = [
            copy
            for copy, learned in zip(movable, map(held.get, names), strict=True)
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
            if moved and not self._dry_run:
                self._act.entries += (self._entry(copy, target, held) for copy in moved)
                self.note_moves(moved, inbox, target, held)

    def mark_unsure(self, inbox: Folder, copies: Sequence[Copy]) -> None:
        """Mark each unsure message once, and take the mark off one that is unsure no longer."""
        present = [copy for copy in copies if copy.folder == inbox and not copy.left_at]
        unsure = {
            copy
            for copy in present
            if copy.verdict == "unsure" and copy.cause in UNDECIDED and not copy.label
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

    def _entry(self, copy: Copy, target: Folder, held: Mapping[bytes, Learned | None]) -> Entry:
        entry = entry_for("moved", copy, self._judge.results[copy][1])
        entry = entry._replace(destination=target.name)
        if held[entry.identity]:
            return entry._replace(why="label")
        return entry._replace(filed_as=entry.verdict)

    def _count_staying(self, inbox: Folder, copies: Sequence[Copy], leaving: set[Copy]) -> None:
        left = self._report.left
        for copy in copies:
            if copy not in leaving:
                unscored: Verdict = "unsure" if copy.cause == "delivered" else "ham"
                left["spared" if copy.verdict == "spam" else copy.verdict or unscored] += 1
        settled = (self._report.sizes[inbox] or 0) - len(copies) - self._state.count_unread(inbox)
        left["ham"] += settled

    def _move(self, copies: list[Copy], inbox: Folder, target: Folder) -> list[Copy]:
        """Return those that moved. After a crash, the next round neither repeats nor forgets."""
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
        twins = set()
        for copy in copies:
            doubled[copy.identity or b""] -= 1
            if doubled[copy.identity or b""] >= 0:
                twins.add(copy)
        moved = self._carry(copies, twins, inbox, target, note, intended, "sorted")
        for copy in gone:
            self._arrive(copy, target, None, "sorted")
        self._state.save(gone)
        self._state.commit()
        remove_durably(note)
        return moved


def _newest(mailbox: Mailbox, wanted: Counter[bytes]) -> Iterator[tuple[bytes, Mail]]:
    """Find messages that have just been added to a mailbox."""
    keys = [listed.key for listed in reversed(mailbox.listing())] if wanted else []
    count = wanted.total()
    for some in (keys[:count], keys[count : count + _MAX_INTERLOPERS]):
        for mail in mailbox.read(some) if wanted.total() else ():
            if wanted[name := identity(mail.raw)]:
                wanted[name] -= 1
                yield name, mail


def _arrivals(destination: Mailbox, noted: Counter[bytes]) -> Counter[bytes]:
    """Find which messages of an unfinished move reached the destination."""
    if not noted:
        return Counter()
    destination.append([])  # The crash may have come before it was created.
    return Counter(identity(mail.raw) for mail in destination.read()) & noted
