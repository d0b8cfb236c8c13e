"""Move mail on a person's word: after an answer, or to take a move back."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import permutations

from spamfilter.accounts.rounds.copies import Cause, Copy, Folder
from spamfilter.accounts.rounds.moving import Mover, in_both_folders, read_note
from spamfilter.mailboxes.durable import recovery_path, remove_durably
from spamfilter.message.identity import identity

_NOTE_KIND = "refiling"


class Refiler(Mover):
    """Nothing repeats such a move by itself, so `mend` sees that a crash leaves no mail twice."""

    def refile(
        self, copies: Sequence[Copy], source: Folder, target: Folder, cause: Cause
    ) -> list[Copy]:
        """Return those that moved. Call `mend` first."""
        for folder in (source, target):
            self._fetcher.mailbox(folder).recover()
        note = self._note(source, target)
        intended = Counter(copy.identity or b"" for copy in copies)
        moved = self._carry(copies, (), source, target, note, intended, cause)
        remove_durably(note)
        return moved

    def has_unfinished(self) -> bool:
        return any(name.endswith(_NOTE_KIND) for name in os.listdir(self._spam_filter.home))

    def mend(self, folders: Sequence[Folder], others: Sequence[Folder] = ()) -> None:
        """Where a move was cut short with mail in both folders, remove it from the first.

        The state is up to date for `folders`. Mail may also have been leaving one of the `others`.
        """
        if self._dry_run or not self.has_unfinished():
            return
        for source, target in permutations([*folders, *others], 2):
            if target in folders and (noted := read_note(self._note(source, target))):
                with self._fetcher.noting_failure(source):
                    self._remove_doubles(source, target, noted, source in folders)

    def _remove_doubles(
        self, source: Folder, target: Folder, noted: Counter[bytes], is_source_listed: bool
    ) -> None:
        mailbox = self._fetcher.mailbox(source)
        mailbox.recover()
        copies = [copy for copy in self._state.of(noted) if copy.folder and not copy.left_at]
        staying = {copy.key: copy for copy in copies if _is_in(copy, source)}
        if is_source_listed:
            present = {key: copy.identity or b"" for key, copy in staying.items()}
        else:
            present = {mail.key: identity(mail.raw) for mail in mailbox.read()}
        arrived = Counter(copy.identity or b"" for copy in copies if _is_in(copy, target)) & noted
        doubled = in_both_folders(noted, Counter(present.values()) & noted, arrived)
        unwanted = set()
        for key, name in present.items():
            if doubled[name] > 0:
                doubled[name] -= 1
                unwanted.add(key)
        if unwanted:
            mailbox.remove(unwanted)
        for key, copy in staying.items():
            if key in unwanted:
                copy.left_at = self._state.now
            else:
                copy.bound_for = None
        self._state.save(staying.values())
        self._state.commit()
        remove_durably(self._note(source, target))

    def _note(self, source: Folder, target: Folder) -> str:
        return recovery_path(self._spam_filter.home, f"{source.name}\0{target.name}", _NOTE_KIND)


def _is_in(copy: Copy, folder: Folder) -> bool:
    return bool(copy.folder and copy.folder.id == folder.id)
