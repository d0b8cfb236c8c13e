"""Take an act back: its labels, moves and allowing, but nothing that has been changed since."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from spamfilter.accounts.history.acts import ROUNDS, Act, Entry, Move, word_of
from spamfilter.accounts.history.lessons import add_changes
from spamfilter.accounts.history.reading import taught_since
from spamfilter.accounts.history.recording import mark_undone
from spamfilter.accounts.register import LABEL_OF, load_accounts
from spamfilter.accounts.rounds.context import Context, Step
from spamfilter.accounts.rounds.copies import UNDECIDED, Copy, Folder
from spamfilter.accounts.rounds.refiling import Refiler
from spamfilter.accounts.rounds.round import Round, open_context
from spamfilter.engine.senders.editing import listing_of, set_listing
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import read_mail
from spamfilter.message.identity import identity
from spamfilter.message.wrappers import forwarded
from spamfilter.results import Change, Learned, Lesson


@dataclass
class Undone:
    labels: int = 0
    moves: int = 0
    left: int = 0
    """Labels and moves that stand, since the message has been taught, moved or deleted since."""
    replaced: int = 0
    """Labels that stand, since they were taught to a model that has been replaced."""
    not_found: int = 0
    """Forgotten messages that could not be learned again, for want of the mail."""
    senders: list[str] = field(default_factory=list)
    """The addresses that are allowed no longer."""
    remarks: list[str] = field(default_factory=list)


def undo(spam_filter: SpamFilter, act: Act) -> Undone:
    """`spam_filter` is that of the act's user. After a fault or a crash, it can be repeated."""
    with open_context(spam_filter, Act("undo", act.user)) as context:
        undone = _Undoer(context, act).undo()
        mark_undone(act, spam_filter.home)
    undone.remarks = context.report.remarks
    return undone


class _Undoer(Step):
    def __init__(self, context: Context, past: Act) -> None:
        super().__init__(context)
        self._context, self._past, self._undone = context, past, Undone()

    def undo(self) -> Undone:
        changes = self._revocable_changes()
        wanted = {change.identity: change.before for change in changes}
        # The mail first: should a server be out of reach, nothing has been changed.
        if self._past.moves:
            wanted |= self._return_mail(wanted)
        if not self._past.user:
            self._keep_rounds_off(wanted)
        self._restore(wanted)
        self._restore_listings()
        return self._undone

    def _restore_listings(self) -> None:
        home = self._spam_filter.home
        for entry in self._past.allowings:
            if (address := entry.destination) and listing_of(home, address) == "allowed":
                set_listing(home, address, "blocked" if entry.why == "unblocked" else None)
                self._undone.senders.append(address)

    def _revocable_changes(self) -> list[Change]:
        past, spam_filter = self._past, self._spam_filter
        changes = [each for each in past.changes if word_of(each.before) != word_of(each.after)]
        if past.model_id != spam_filter.model_id():
            self._undone.replaced = len(changes)
            return []
        later = taught_since(past, spam_filter.home, spam_filter.config)
        confirmed = set()
        if past.command not in ROUNDS and not past.user:
            # A move or reply that agreed with the model taught it nothing, but is a person's word.
            copies = self._state.of(change.identity for change in changes)
            confirmed = {(c.identity, c.label) for c in copies if c.speaks_for_its_label}
        revocable = []
        for change, now in zip(changes, self._held([c.identity for c in changes]), strict=True):
            if word_of(now) == word_of(change.before):
                continue
            is_taught = change.identity in later or word_of(now) != word_of(change.after)
            if is_taught or (now and (change.identity, now.label) in confirmed):
                self._undone.left += 1
            else:
                revocable.append(change)
        return revocable

    def _return_mail(self, wanted: Mapping[bytes, Learned | None]) -> dict[bytes, None]:
        """Move mail back, and return the labels to forget because they rested on the move."""
        round, refiler = Round(self._context), Refiler(self._context)
        routes: defaultdict[tuple[str, str], list[Move]] = defaultdict(list)
        for move in self._past.moves:
            routes[move.origin, move.destination].append(move)
        baseless: dict[bytes, None] = {}
        for (origin_name, name), moves in routes.items():
            origin, folder = round.folder(origin_name, "inbox"), round.folder(name, "junk")
            for each in (origin, folder):
                self._fetcher.mailbox(each).recover()
            round.look_through([origin], folder)
            self._report.raise_first_problem()
            names = [move.identity for move in moves]
            held = dict(zip(names, self._held(names), strict=True))
            held |= {each: wanted[each] for each in held.keys() & wanted}
            free = [move for move in moves if not _is_overruled(move, held[move.identity], origin)]
            copies = self._untouched(free, origin, folder)
            moved = refiler.refile(copies, folder, origin, "undone") if copies else []
            refiler.note_moves(moved, folder, origin, held)
            self._undone.moves += len(moved)
            self._undone.left += len(moves) - len(moved)
            for copy in moved:
                entry = Entry("moved", copy.identity or b"", copy.verdict or "unsure", "undone")
                self._act.entries.append(entry._replace(destination=origin.name))
            unlearned = {move.identity for move in free if not move.held}
            for returned in unlearned.intersection(copy.identity for copy in moved):
                if word_of(held[returned]) == (LABEL_OF[folder.place], False, ""):
                    baseless[returned] = None
        return baseless

    def _untouched(self, moves: Sequence[Move], origin: Folder, folder: Folder) -> list[Copy]:
        """Return the copies that lie where these moves put them, with no word on them since."""
        counts = Counter(move.identity for move in moves)
        copies = self._state.of(counts)
        for copy in copies:
            is_back = copy.folder and copy.folder.id == origin.id and not copy.left_at
            if is_back and copy.cause != "undone":
                # A person has copied it back, so one more would be one too many.
                counts[copy.identity or b""] = 0
        ours = [c for c in copies if c.cause in ("sorted", "undone") and c.place == folder.place]
        if folder.is_started:
            ours = [c for c in ours if c.folder and c.folder.id == folder.id and not c.left_at]
        else:
            ours = self._locate([copy for copy in ours if copy.left_at], moves, folder)
        chosen = []
        for copy in ours:
            if counts[copy.identity or b""] > 0:
                counts[copy.identity or b""] -= 1
                chosen.append(copy)
        return chosen

    def _locate(self, copies: Sequence[Copy], moves: Sequence[Move], folder: Folder) -> list[Copy]:
        """Give copies their keys in a folder that no round looks through, if they are there."""
        keys: defaultdict[bytes | None, list[str]] = defaultdict(list)
        mailbox = self._fetcher.mailbox(folder)
        # A server still gives what is only marked as deleted, but does not list it.
        listed = {each.key for each in mailbox.listing()}
        for mail in mailbox.read(listed.intersection(move.key for move in moves)):
            keys[identity(mail.raw)].append(mail.key)
        found = []
        for copy in copies:
            if keys[copy.identity]:
                copy.key = keys[copy.identity].pop()
                found.append(copy)
        return found

    def _keep_rounds_off(self, wanted: Mapping[bytes, Learned | None]) -> None:
        """Leave the state such that the next round neither teaches nor moves these again."""
        self._state.recall(load_accounts(self._spam_filter.home))
        # One that has no label has news for the next round, or is simply waiting.
        copies = [copy for copy in self._state.of(wanted) if copy.label]
        for copy in copies:
            before = wanted[copy.identity or b""]
            copy.is_doubted = bool(before and before.standing == "doubted")
            if self._past.command in ROUNDS:
                copy.cause = "undone"
            elif before:
                copy.label = before.label
            elif copy.cause in UNDECIDED:
                copy.label = None
        self._state.update(copies, "cause", "label", "is_doubted")
        self._state.commit()

    def _restore(self, wanted: Mapping[bytes, Learned | None]) -> None:
        held = dict(zip(wanted, self._held(list(wanted)), strict=True))
        forgotten = {name: each for name, each in wanted.items() if each and not held[name]}
        changes = self._spam_filter.restore({k: v for k, v in wanted.items() if k not in forgotten})
        for teacher in {each.teacher for each in forgotten.values()}:
            theirs = {name: each for name, each in forgotten.items() if each.teacher == teacher}
            changes += self._spam_filter.teach(self._find_again(theirs), teacher=teacher).changes
        changes = [change for change in changes if change.identity in wanted]
        add_changes(self._act, changes, "undone")
        self._undone.labels = len(changes)
        self._undone.not_found = len(forgotten.keys() - {change.identity for change in changes})

    def _find_again(self, forgotten: Mapping[bytes, Learned]) -> Iterator[Lesson]:
        """The model keeps nothing of what it forgot, so that is read from where it last lay."""
        for path in filter(None, set(self._past.sources.values())):
            with suppress(MailboxError):
                for mail in read_mail([path], self._spam_filter.home, self._spam_filter.config):
                    for raw in (mail.raw, *forwarded(mail.raw)):
                        if learned := forgotten.get(identity(raw)):
                            yield Lesson(raw, learned.label, learned.standing == "firm")

    def _held(self, identities: Sequence[bytes]) -> list[Learned | None]:
        return self._spam_filter.learned(identities) if identities else []


def _is_overruled(move: Move, held: Learned | None, origin: Folder) -> bool:
    """Has a person given it a firm label since, by which it does not belong where it was?"""
    if not held or held.standing != "firm" or word_of(held) == word_of(move.held):
        return False
    return held.label != LABEL_OF[origin.place]
