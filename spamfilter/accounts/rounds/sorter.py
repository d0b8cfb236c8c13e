"""Move the spam out of an inbox, and mark or move what is unsure."""

from collections import Counter
from collections.abc import Mapping, Sequence

from spamfilter.accounts.history.acts import Entry
from spamfilter.accounts.rounds.context import Context
from spamfilter.accounts.rounds.copies import UNDECIDED, Copy, Folder
from spamfilter.accounts.rounds.judging import Judge, entry_for
from spamfilter.accounts.rounds.moving import Mover, check_movable, in_both_folders, read_note
from spamfilter.accounts.rounds.report import Moved
from spamfilter.accounts.rounds.rules import may_move
from spamfilter.mailboxes import Mailbox, Mark
from spamfilter.mailboxes.durable import recovery_path, remove_durably
from spamfilter.message.identity import identity
from spamfilter.results import Learned, Verdict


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
            moved = group if self._dry_run else self._move(group, inbox, target)
            self._report.moved += (Moved(*self._judge.results[copy], target.name) for copy in moved)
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
        doubled = in_both_folders(noted, present, arrived)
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


def _arrivals(destination: Mailbox, noted: Counter[bytes]) -> Counter[bytes]:
    """Find which messages of an unfinished move reached the destination."""
    if not noted:
        return Counter()
    destination.append([])  # The crash may have come before it was created.
    return Counter(identity(mail.raw) for mail in destination.read()) & noted
