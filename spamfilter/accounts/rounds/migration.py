"""Upgrade `sync.db` from format 1, which 0.1.1 wrote.

A message that was still waiting is given an earlier copy, in the place where delivery or `filter`
put it. The next round then traces it like any other, so a guess stays one and so does a rescue.
"""

import glob
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from spamfilter.accounts.finding.grouping import add_folders, describe
from spamfilter.accounts.register import LABEL_OF, load_accounts, save_accounts
from spamfilter.accounts.rounds.copies import Copy
from spamfilter.accounts.rounds.moving import read_note
from spamfilter.accounts.rounds.state import State
from spamfilter.mailboxes import Mark
from spamfilter.results import Label, Verdict


class _Met(NamedTuple):
    """A row of `messages`."""

    label: Label
    stage: str
    stamp: Verdict | None


class Format1(NamedTuple):
    folders: list[tuple[int, bytes, Label, bool]]
    copies: list[tuple[int, bytes, bytes, bool]]
    messages: dict[bytes, _Met]
    judged: dict[bytes, tuple[Verdict, bool]]
    model_id: str | None


def take_format_1(database: sqlite3.Connection) -> Format1:
    """Read the old tables, and drop them."""
    rows = database.execute
    old = Format1(
        # Of several spam folders, the one that `filter` moved mail to should be Junk.
        rows(
            "SELECT id, name, label, fresh FROM folders ORDER BY name NOT IN filtered, id"
        ).fetchall(),
        rows("SELECT folder, key, identity, seen FROM copies").fetchall(),
        {
            row[0]: _Met(*row[1:])
            for row in rows("SELECT identity, label, stage, stamp FROM messages")
        },
        {row[0]: row[1:] for row in rows("SELECT identity, verdict, answered FROM judged")},
        rows("SELECT id FROM model").fetchone()[0],
    )
    for table in ("copies", "folders", "messages", "judged", "filtered", "model"):
        rows(f"DROP TABLE {table}")
    return old


def convert(old: Format1, state: State, home: str) -> None:
    found = [describe(os.fsdecode(name), label) for _, name, label, _ in old.folders]
    accounts = add_folders(load_accounts(home), found)
    if accounts:
        save_accounts(home, accounts)
    by_name = {folder.name: folder for folder in state.follow(accounts)}
    folders = {id: by_name[os.fsdecode(name)] for id, name, _, _ in old.folders}
    for id, _, _, is_fresh in old.folders:
        if not is_fresh:
            state.note_listed(folders[id], None)

    earlier = {copy.identity: copy for copy in _earlier_copies(old, state.now, home)}
    continued = set()
    for id, key, identity, is_seen in old.copies:
        folder, marks = folders[id], Mark.SEEN.value if is_seen else 0
        copy = Copy(None, folder, os.fsdecode(key), folder.place, marks, state.now)
        before = earlier.get(identity)
        if before and before.side == LABEL_OF[folder.place]:
            continued.add(identity)
            copy = replace(before, folder=folder, key=copy.key, place=copy.place, left_at=None)
            # Format 1 knew no answers or flags, so those that it has are of unknown age.
            copy.marks, copy.is_backlog = marks, bool(before.label)
        copy.identity, copy.stamp = identity, old.messages[identity].stamp
        state.save([copy])
    state.save(copy for identity, copy in earlier.items() if identity not in continued)
    state.set_note("model id", old.model_id or "")


def _earlier_copies(old: Format1, now: int, home: str) -> Iterator[Copy]:
    """Yield where each message was last known to belong, as a copy that has departed."""
    notes = glob.glob("recovery-*.moving", root_dir=home)
    in_flight = {identity for note in notes for identity in read_note(os.path.join(home, note))}
    for identity in old.messages.keys() | old.judged.keys() | in_flight:
        met = old.messages.get(identity)
        verdict, is_answered = old.judged.get(identity, (None, True))
        copy = Copy(None, None, "", "inbox", 0, now, identity=identity, left_at=now)
        copy.verdict = verdict or (met.stamp if met else None)
        copy.is_suspect = copy.verdict in ("unsure", "spam")
        if verdict == "spam" and not is_answered:
            copy.place, copy.cause = "junk", "sorted"
        elif met and met.stage != "waiting":
            copy.place, copy.label = "junk" if met.label == "spam" else "inbox", met.label
            copy.cause = "moved" if (verdict, met.label) == ("spam", "ham") else "found"
            copy.owed = "restore" if met.stage == "due" else None
        elif verdict or identity in in_flight or (met and met.stamp):
            is_junk = not verdict and met is not None and met.label == "spam"
            copy.place, copy.cause = "junk" if is_junk else "inbox", "delivered"
        else:
            continue  # Nothing had been made of it, so it is met afresh.
        if identity in in_flight and copy.place == "inbox":
            copy.bound_for = "junk"
        yield copy
