"""Queries on the history."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spamfilter.accounts.history.acts import Act, Command, Entry, Move
from spamfilter.accounts.history.database import kept_since, read_learned, viewing_history
from spamfilter.config import Config
from spamfilter.errors import ConfigError
from spamfilter.message.identity import IDENTITY_BYTES
from spamfilter.results import Change, Verdict

# SQLite writes the JSON, several times faster than Python could over a year's mail.
_AS_JSON = """
json_object(
    'time', strftime('%Y-%m-%dT%H:%M:%SZ', time, 'unixepoch'),
    'act', number,
    'command', command,
    'action', action,
    'verdict', verdict,
    'probability', probability,
    'standing', standing,
    'why', why,
    'user', nullif(CAST(user AS TEXT), ''),
    'teacher', nullif(CAST(teacher AS TEXT), ''),
    'sender', sender,
    'subject', subject,
    'source', CAST(source AS TEXT),
    'destination', CAST(destination AS TEXT),
    'count', count,
    'undone', json(CASE WHEN is_undone THEN 'true' ELSE 'false' END)
)
"""
# CROSS makes SQLite go by the entries, which are in order already.
_JOINED = """FROM entries CROSS JOIN acts ON number = act
    CROSS JOIN messages ON messages.id = message"""
_PAGE_ENTRIES = 2000


class Wanted(NamedTuple):
    """Which entries to show. A field that is not given excludes none."""

    since: float = 0
    before: float | None = None
    verdict: Verdict | None = None
    sender: str | None = None
    subject: str | None = None
    teacher: str | None = None
    limit: int | None = None


def entries_as_json(home: str, config: Config, wanted: Wanted) -> Iterator[str]:
    """Yield the newest entries that are wanted, oldest first: one a line, many lines at a time."""
    name = wanted.teacher and os.fsencode(wanted.teacher)
    tests = {
        "time >= ?": max(wanted.since, kept_since(config)),
        "time < ?": wanted.before,
        "verdict = ?": wanted.verdict,
        "? IN (teacher, user)": name,
        "instr(folded(sender), ?)": wanted.sender and _folded(wanted.sender),
        "instr(folded(subject), ?)": wanted.subject and _folded(wanted.subject),
    }
    given = {test: value for test, value in tests.items() if value is not None}
    chosen = f"{_JOINED} WHERE {' AND '.join(given)}"
    with viewing_history(home, config) as database:
        database.create_function("folded", 1, str.casefold, deterministic=True)
        database.text_factory = bytes
        after = 0
        if wanted.limit:
            newest = f"SELECT entries.id {chosen} ORDER BY entries.id DESC LIMIT ?"
            ids = database.execute(newest, (*given.values(), wanted.limit)).fetchall()
            if not ids:
                return
            after = ids[-1][0] - 1
        # Page by page: a pager that is left open must not hold off those who record.
        page = f"SELECT entries.id, {_AS_JSON} {chosen} AND entries.id > ? ORDER BY 1 LIMIT ?"
        while rows := database.execute(page, (*given.values(), after, _PAGE_ENTRIES)).fetchall():
            after = rows[-1][0]
            yield b"\n".join([line for _, line in rows]).decode(errors="surrogateescape")


def act_to_undo(home: str, config: Config, number: int | None, user: str | None) -> Act:
    """Load the act of that number, or else the last one of a model's owner."""
    if not config.history_days:
        raise ConfigError("Nothing can be undone: history_days is 0, so no history is kept.")
    columns = "number, time, command, user, teacher, model_id, can_undo, is_undone"
    if number is None:
        condition = "can_undo AND NOT is_undone AND user = ? AND teacher = x''"
    else:
        condition = "number = ?"
    with viewing_history(home, config) as database:
        row = database.execute(
            f"SELECT {columns} FROM acts WHERE {condition} AND time >= ? ORDER BY number DESC",
            (os.fsencode(user or "") if number is None else number, kept_since(config)),
        ).fetchone()
        if not row:
            lack = "nothing to undo" if number is None else f"no act {number}"
            raise ConfigError(f"The history in {home} has {lack}.")
        found, time, command, owner, teacher, model_id, can_undo, is_undone = row
        if is_undone:
            raise ConfigError(f"Act {found} has been undone already.")
        if not can_undo:
            cause = "is itself an undo" if command == "undo" else "moved and learned nothing"
            raise ConfigError(f"Act {found} {cause}, so it cannot be undone.")
        act = Act(command, os.fsdecode(owner), os.fsdecode(teacher), model_id)
        act.number, act.time = found, time
        act.changes, act.moves = _changes(database, found), _moves(database, found)
        act.entries = _allowings(database, found)
        sources = """SELECT identity, source FROM entries JOIN messages ON messages.id = message
            WHERE act = ? AND action = 'forgot'"""
        act.sources = {
            identity: os.fsdecode(path) for identity, path in database.execute(sources, (found,))
        }
    return act


def taught_since(act: Act, home: str, config: Config) -> set[bytes]:
    """Return the identities whose labels a later act has changed, and not been undone."""
    with viewing_history(home, config) as database:
        rows = database.execute(
            """SELECT identities FROM changes JOIN acts ON number = act
            WHERE act > ? AND NOT is_undone AND user = ?""",
            (act.number, os.fsencode(act.user)),
        )
        return {identity for (packed,) in rows for identity in _unpacked(packed)}


def last_taught_in(identity: bytes, home: str, config: Config) -> Command | None:
    """Return the command that last gave a message a label, if the history has it."""
    with viewing_history(home, config) as database:
        row = database.execute(
            f"""SELECT command {_JOINED} WHERE identity = ? AND action = 'learned' AND user = x''
            ORDER BY entries.id DESC""",
            (identity,),
        ).fetchone()
    return row[0] if row else None


def _changes(database: sqlite3.Connection, number: int) -> list[Change]:
    changes: list[Change] = []
    query = "SELECT before, after, identities FROM changes WHERE act = ?"
    for *pair, packed in database.execute(query, (number,)):
        before, after = map(read_learned, pair)
        changes += (Change(identity, before, after) for identity in _unpacked(packed))
    return changes


def _moves(database: sqlite3.Connection, number: int) -> list[Move]:
    query = "SELECT identity, origin, destination, key, held FROM moves WHERE act = ?"
    return [
        Move(identity, os.fsdecode(origin), os.fsdecode(to), os.fsdecode(key), read_learned(held))
        for identity, origin, to, key, held in database.execute(query, (number,))
    ]


def _allowings(database: sqlite3.Connection, number: int) -> list[Entry]:
    query = f"SELECT identity, why, destination {_JOINED} WHERE act = ? AND action = 'allowed'"
    return [
        Entry("allowed", identity, "ham", why, destination=os.fsdecode(address))
        for identity, why, address in database.execute(query, (number,))
    ]


def _unpacked(packed: bytes) -> Iterable[bytes]:
    return (packed[at : at + IDENTITY_BYTES] for at in range(0, len(packed), IDENTITY_BYTES))


def _folded(text: str) -> str:
    """Fold the case of an argument, which may hold bytes that are no text."""
    return text.encode(errors="replace").decode().casefold()
