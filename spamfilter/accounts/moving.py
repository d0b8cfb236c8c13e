"""Move the spam out of a live mailbox."""

import os
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from spamfilter.accounts.judged import Judged
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import Mail, Mailbox
from spamfilter.mailboxes.durable import recovery_path, remove_durably, write_durably
from spamfilter.message.identity import identity
from spamfilter.results import Result, Verdict


class Spam(NamedTuple):
    key: str
    identity: bytes
    source: str
    result: Result


class Plan(NamedTuple):
    """What is to become of each message in a mailbox."""

    spam: list[Spam]
    """To be moved."""
    rescued: int
    """Scored as spam, but the user has called them ham or brought them back."""
    staying: list[tuple[bytes, Verdict]]
    """The identities and verdicts of the ham and the unsure."""


def check_movable(source: Mailbox, destination: Mailbox) -> None:
    for mailbox in (source, destination):
        if not mailbox.writable:
            raise mailbox.read_only()
    names = source.name, destination.name
    if names[0] == names[1] or (all(map(os.path.exists, names)) and os.path.samefile(*names)):
        raise MailboxError(f"{destination.name} is the mailbox being filtered. Name another.")


def mail_to_judge(
    source: Mailbox, spam_filter: SpamFilter, judged: Judged
) -> tuple[Iterable[Mail], int]:
    """Return the mail that could be moved, and how much the user's own ham spares us fetching."""
    settled = judged.settled_ham(source.name)
    labels = zip(settled, spam_filter.labels(list(settled.values())), strict=True)
    ham = {key for key, label in labels if label != "spam"}
    if not ham:
        return source.read(), 0
    keys = {listed.key for listed in source.listing()}
    return source.read(keys - ham), len(keys & ham)


def plan_move(
    results: Iterable[tuple[Mail, Result]], spam_filter: SpamFilter, judged: Judged
) -> Plan:
    scored: list[Spam] = []
    staying: list[tuple[bytes, Verdict]] = []
    for mail, result in results:
        if result.verdict == "spam":
            scored.append(Spam(mail.key, identity(mail.raw), mail.source, result))
        else:
            staying.append((identity(mail.raw), result.verdict))
    identities = [spam.identity for spam in scored]
    history = zip(scored, spam_filter.labels(identities), judged.lookup(identities), strict=True)
    movable = [
        spam
        for spam, label, earlier in history
        # Spam is recorded only once it has been moved, so any found here was brought back.
        if label != "ham" and not (earlier and earlier.verdict == "spam")
    ]
    return Plan(movable, len(scored) - len(movable), staying)


def move_spam(plan: Plan, source: Mailbox, destination: Mailbox, judged: Judged) -> None:
    """Carry out a plan. After a crash, the next run neither repeats a copy nor forgets a move.

    Were spam recorded before it moved, a failed move would look like a rescue, and `sync` would
    learn it as ham. So until it has moved, it is only listed in a note.
    """
    judged.record(source.name, plan.staying)
    note = recovery_path(judged.home, f"{source.name}\0{destination.name}", "moving")
    noted = _read_note(note)
    arrived = _arrivals(destination, noted)
    present = Counter(spam.identity for spam in plan.spam)
    # Messages that are in both mailboxes. Counted, because a mailbox can hold one message twice.
    doubled = arrived & (present + arrived - noted)
    intended = present + arrived - doubled
    to_move: list[str] = []
    to_remove: list[str] = []
    for spam in plan.spam:
        doubled[spam.identity] -= 1
        (to_remove if doubled[spam.identity] >= 0 else to_move).append(spam.key)
    if intended:
        write_durably(note, (each.hex().encode() + b"\n" for each in intended.elements()))
    if to_move:
        source.move(to_move, destination)
    if to_remove:
        source.remove(to_remove)
    if intended:
        judged.record(destination.name, ((each, "spam") for each in intended))
    remove_durably(note)


def _read_note(path: str) -> Counter[bytes]:
    if not os.path.exists(path):
        return Counter()
    with open(path) as file:
        return Counter(map(bytes.fromhex, file))


def _arrivals(destination: Mailbox, noted: Counter[bytes]) -> Counter[bytes]:
    """Find which messages of an unfinished move reached the destination."""
    if not noted:
        return Counter()
    destination.append([])  # The crash may have come before it was created.
    return Counter(identity(mail.raw) for mail in destination.read()) & noted
