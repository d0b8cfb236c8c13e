"""Add an act to the history, and keep the history within its bounds."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

from spamfilter.accounts.history.acts import Act, Entry, Heading, word_of
from spamfilter.accounts.history.database import (
    changing_history,
    history_path,
    kept_since,
    write_learned,
)
from spamfilter.config import Config
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import StoreError
from spamfilter.results import Change, Learned

# About four years of a hundred thousand messages each.
MAX_BYTES = 200 * 10**6

# Once a message has a label, that sways its score, and later verdicts say nothing of the filter.
_NOTE_MESSAGE = """
INSERT INTO messages (identity, sender, subject, source, last_act, met_at, filed_as, label)
VALUES (:identity, :sender, :subject, x'', :act, :met_at, :filed_as, :label)
ON CONFLICT (identity) DO UPDATE SET
    sender = ifnull(nullif(:sender, ''), sender),
    subject = ifnull(nullif(:subject, ''), subject),
    last_act = :act,
    met_at = ifnull(met_at, :met_at),
    filed_as = CASE WHEN label IS NULL
        THEN ifnull(:filed_as, filed_as) ELSE ifnull(filed_as, :filed_as) END,
    label = CASE WHEN :action IN ('learned', 'forgot') THEN :label ELSE label END
"""
_NOTE_ENTRY = """
INSERT INTO entries (act, message, action, verdict, why, probability, standing, destination, count)
SELECT :act, id, :action, :verdict, :why, :probability, :standing, :destination, :messages
FROM messages WHERE identity = :identity
"""


def record(act: Act, spam_filter: SpamFilter, warn: Callable[[str], None]) -> None:
    """Never raises: the act has been done, and no caller may fail for want of a record."""
    home, config = spam_filter.home, spam_filter.config
    try:
        if act.changes:
            act.model_id = spam_filter.model_id() or ""
        if not config.history_days:
            _erase(home)
        elif act.entries or act.sources:
            with changing_history(home) as database:
                _drop_oldest(database, config)
                number = _add(database, act) if act.entries else None
                database.executemany(
                    "UPDATE messages SET source = ? WHERE identity = ?",
                    ((os.fsencode(path), each) for each, path in act.sources.items() if path),
                )
            act.number = number
    except (StoreError, OSError, MemoryError, UnicodeError) as error:
        warn(f"This is not in the history, so `undo` will pass over it. {error}")


def mark_undone(act: Act, home: str) -> None:
    if act.number and os.path.exists(history_path(home)):
        with changing_history(home) as database:
            database.execute("UPDATE acts SET is_undone = 1 WHERE number = ?", (act.number,))


def _erase(home: str) -> None:
    for path in (history_path(home), f"{history_path(home)}-journal"):
        with suppress(FileNotFoundError):
            os.unlink(path)


def _add(database: sqlite3.Connection, act: Act) -> int | None:
    act.time = int(time.time())
    changes = _grouped(act.changes)
    can_undo = act.command != "undo" and bool(changes or act.moves or act.allowings)
    names = map(os.fsencode, (act.user, act.teacher))
    number = database.execute(
        "INSERT INTO acts VALUES (NULL, ?, ?, ?, ?, ?, ?, 0)",
        (act.time, act.command, *names, act.model_id, can_undo),
    ).lastrowid
    moved = {entry.identity for entry in act.entries if entry.action == "moved"}
    # The entry of a move gives the verdict too.
    entries = (
        each for each in act.entries if each.action != "judged" or each.identity not in moved
    )
    rows = [_as_row(entry, act, number) for entry in entries]
    database.executemany(_NOTE_MESSAGE, rows)
    database.executemany(_NOTE_ENTRY, rows)
    if can_undo:
        database.executemany(
            "INSERT INTO changes VALUES (?, ?, ?, ?)",
            ((number, *map(write_learned, pair), b"".join(ids)) for pair, ids in changes.items()),
        )
        database.executemany(
            "INSERT INTO moves VALUES (?, ?, ?, ?, ?, ?)",
            (
                (number, identity, *map(os.fsencode, where), write_learned(held))
                for identity, *where, held in act.moves
            ),
        )
    return number


def _as_row(entry: Entry, act: Act, number: int | None) -> dict[str, object]:
    return {
        **entry._asdict(),
        **act.headings.get(entry.identity, Heading())._asdict(),
        "act": number,
        "destination": entry.destination and os.fsencode(entry.destination),
        "met_at": act.time if entry.filed_as else None,
        "label": entry.verdict if entry.action == "learned" else None,
    }


def _grouped(changes: Sequence[Change]) -> dict[tuple[Learned | None, Learned | None], list[bytes]]:
    """Group identities by what became of them, so that a bulk training takes a few rows."""
    groups: defaultdict[tuple[Learned | None, Learned | None], list[bytes]] = defaultdict(list)
    for identity, before, after in changes:
        groups[before, after].append(identity)
    return {pair: ids for pair, ids in groups.items() if word_of(pair[0]) != word_of(pair[1])}


def _drop_oldest(database: sqlite3.Connection, config: Config) -> None:
    def first_kept(condition: str, *values: object) -> int:
        query = f"SELECT number FROM acts {condition}"
        found = database.execute(query, values).fetchone()
        return int(found[0]) if found else 2**62

    _drop_before(database, first_kept("WHERE time >= ? ORDER BY number", kept_since(config)))
    while _used_bytes(database) > MAX_BYTES:
        tenth = "ORDER BY number LIMIT 1 OFFSET (SELECT count(*) / 10 + 1 FROM acts)"
        if not _drop_before(database, first_kept(tenth)):
            break


def _drop_before(database: sqlite3.Connection, number: int) -> int:
    for table in ("entries", "changes", "moves"):
        database.execute(f"DELETE FROM {table} WHERE act < ?", (number,))
    database.execute("DELETE FROM messages WHERE last_act < ?", (number,))
    return database.execute("DELETE FROM acts WHERE number < ?", (number,)).rowcount


def _used_bytes(database: sqlite3.Connection) -> int:
    pages, free, size = (
        int(database.execute(f"PRAGMA {name}").fetchone()[0])
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size
