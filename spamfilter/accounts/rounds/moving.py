"""Move mail between two folders, such that a crash at any moment can be mended."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from spamfilter.accounts.history.acts import Move
from spamfilter.accounts.history.naming import lasting_path, lasting_source
from spamfilter.accounts.rounds.context import Context, Step
from spamfilter.accounts.rounds.copies import Cause, Copy, Folder
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import Mail, Mailbox
from spamfilter.mailboxes.durable import write_durably
from spamfilter.message.identity import identity
from spamfilter.results import Learned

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


def in_both_folders(
    noted: Counter[bytes], at_source: Counter[bytes], arrived: Counter[bytes]
) -> Counter[bytes]:
    """Of the messages in an unfinished move, return those that were copied but not removed.

    They are counted, since a mailbox can hold one message twice.
    """
    return arrived & (at_source + arrived - noted)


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
        found: defaultdict[bytes, list[tuple[str, str]]] = defaultdict(list)
        # The mail has moved, so a failure to find it again is no failure of the move.
        with suppress(MailboxError, OSError):
            for name, mail in _newest(mailbox, unplaced):
                found[name].append((lasting_source(mail), mail.key))
        for copy in moved:
            name = copy.identity or b""
            if key := self._new_keys.get(copy, ""):
                self._act.sources[name] = lasting_path(mailbox.source(key))
            elif found[name]:
                self._act.sources[name], key = found[name].pop()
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

        The identities that are `intended` to arrive are first written to the file `note`.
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


def _newest(mailbox: Mailbox, wanted: Counter[bytes]) -> Iterator[tuple[bytes, Mail]]:
    """Find messages that have just been added to a mailbox."""
    keys = [listed.key for listed in reversed(mailbox.listing())] if wanted else []
    count = wanted.total()
    for some in (keys[:count], keys[count : count + _MAX_INTERLOPERS]):
        for mail in mailbox.read(some) if wanted.total() else ():
            if wanted[name := identity(mail.raw)]:
                wanted[name] -= 1
                yield name, mail
