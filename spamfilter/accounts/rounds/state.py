"""Queries on `sync.db`."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any, NamedTuple

from spamfilter.accounts.register import LABEL_OF, Account, Place
from spamfilter.accounts.rounds.copies import DAY_SECONDS, Copy, Folder, Owed

# A message that is in no folder is remembered for a while: it may be on its way to another.
KEEP_DEPARTED_DAYS = 90

_COLUMNS = [field.name for field in fields(Copy)]
_plain_values = attrgetter(*_COLUMNS[3:])
# Spelled as in the index of that name, which SQLite would otherwise not use.
_UNSETTLED = """left_at IS NULL
    AND (label IS NULL OR owed IS NOT NULL OR (place = 'inbox' AND label = 'spam'))"""
_OPEN = f"INDEXED BY unsettled WHERE folder = ? AND {_UNSETTLED} AND cause IS NOT 'ignored'"
_UNREAD = f"{_OPEN} AND identity IS NULL"
_MAX_PARAMETERS = 900


class Health(NamedTuple):
    """How an account's rounds have gone, in Unix time."""

    good_at: int | None
    failed_at: int | None
    error: str


class State:
    """Nothing lasts until `commit`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._folders: dict[int | None, Folder] = {}
        self.now = int(time.time())

    def commit(self) -> None:
        self._database.commit()

    def follow(self, accounts: Sequence[Account]) -> list[Folder]:
        """Bring the folders into line with the accounts, and return the followed ones."""
        self.recall(accounts)
        followed = [
            self.folder(name, place, account)
            for account in accounts
            for name, place in account.places()
        ]
        for folder in list(self._folders.values()):
            if folder.is_started and not folder.is_followed:
                self._database.execute(
                    """UPDATE copies SET folder = NULL, left_at = ifnull(left_at, ?)
                    WHERE folder = ?""",
                    (self.now, folder.id),
                )
                self._database.execute("DELETE FROM folders WHERE id = ?", (folder.id,))
                del self._folders[folder.id]
        return followed

    def recall(self, accounts: Sequence[Account]) -> list[Folder]:
        """Load the folders as the last round left them, and return the followed ones."""
        owners = {name: account for account in accounts for name, _ in account.places()}
        for id, stored, place, *listing in self._database.execute("SELECT * FROM folders"):
            name = os.fsdecode(stored)
            self._folders[id] = _folder(id, name, place, owners.get(name), *listing)
        return [folder for folder in self._folders.values() if folder.is_followed]

    def folder(self, name: str, place: Place, account: Account | None = None) -> Folder:
        """Return a folder by its name. Without an account, it is one that only `filter` knows."""
        folder = next((each for each in self._folders.values() if each.name == name), None)
        if not folder:
            id = self._database.execute(
                "INSERT INTO folders (name, place) VALUES (?, ?)", (os.fsencode(name), place)
            ).lastrowid
            folder = _folder(id or 0, name, place, account, False, None)
        elif folder.place != place:
            if LABEL_OF[folder.place] != LABEL_OF[place]:
                self._database.execute("DELETE FROM copies WHERE folder = ?", (folder.id,))
                folder = replace(folder, is_started=False, version=None)
            self._database.execute(
                "UPDATE copies SET place = ? WHERE folder = ? AND left_at IS NULL",
                (place, folder.id),
            )
            folder = replace(folder, place=place)
            self._write_folder(folder)
        self._folders[folder.id] = folder
        return folder

    def note_listed(self, folder: Folder, version: str | None) -> None:
        listed = replace(folder, is_started=folder.is_followed, version=version)
        if listed != folder:
            self._write_folder(listed)

    def start_over(self, folder: Folder) -> None:
        """Make backlog of what `filter` met in a folder before it was followed."""
        self._database.execute(
            """UPDATE copies SET is_backlog = 1, cause = nullif(cause, 'delivered')
            WHERE folder = ? AND left_at IS NULL AND label IS NULL""",
            (folder.id,),
        )

    def marks(self, folder: Folder) -> dict[str, int]:
        """Return the marks of each key that is known in a folder."""
        rows = self._database.execute(
            "SELECT key, marks FROM copies WHERE folder = ? AND left_at IS NULL", (folder.id,)
        )
        return {os.fsdecode(key): marks for key, marks in rows}

    def size(self, folder: Folder) -> int:
        query = "SELECT count(*) FROM copies WHERE folder = ? AND left_at IS NULL"
        return int(self._database.execute(query, (folder.id,)).fetchone()[0])

    def at(self, folder: Folder, keys: Iterable[str]) -> list[Copy]:
        condition = f"folder = {folder.id} AND left_at IS NULL AND key"
        return self._among(condition, list(map(os.fsencode, keys)))

    def of(self, identities: Iterable[bytes]) -> list[Copy]:
        """Return every copy of these messages, present or departed."""
        return self._among("identity", list(identities))

    def related(self) -> list[Copy]:
        """Return the other copies, present or departed, of each message yet to be traced."""
        untraced = f"SELECT id, identity FROM copies INDEXED BY unsettled WHERE {_UNSETTLED}"
        return list(
            self._select(
                f"""WHERE id IN (SELECT other.id FROM ({untraced} AND cause IS NULL) AS new
                JOIN copies AS other ON other.identity = new.identity AND other.id != new.id)"""
            )
        )

    def unread(self, folder: Folder, limit: int = -1) -> list[Copy]:
        """Return, newest first, the copies that are known only by their keys."""
        return list(self._select(f"{_UNREAD} ORDER BY id DESC LIMIT ?", folder.id, limit))

    def count_unread(self, folder: Folder) -> int:
        query = f"SELECT count(*) FROM copies {_UNREAD}"
        return int(self._database.execute(query, (folder.id,)).fetchone()[0])

    def unsettled(self, folder: Folder) -> list[Copy]:
        """Return, oldest first, the copies that a round may have to trace, move or teach."""
        return list(self._select(f"{_OPEN} AND identity IS NOT NULL ORDER BY id", folder.id))

    def settled(self, folder: Folder, limit: int = -1) -> list[Copy]:
        """Return, newest first, the copies that have their folder's label."""
        condition = "WHERE folder = ? AND left_at IS NULL AND label = ? ORDER BY id DESC LIMIT ?"
        return list(self._select(condition, folder.id, LABEL_OF[folder.place], limit))

    def waiting_identities(self, since: int) -> set[bytes]:
        query = f"SELECT identity FROM copies INDEXED BY unsettled WHERE {_UNSETTLED} AND since > ?"
        return {identity for (identity,) in self._database.execute(query, (since,))}

    def doubted(self) -> list[Copy]:
        return list(self._select("INDEXED BY doubted WHERE is_doubted AND left_at IS NULL"))

    def everything(self) -> Iterator[Copy]:
        return self._select("ORDER BY id")

    def save(self, copies: Iterable[Copy]) -> None:
        """Store changes. A copy that has no id is added, and gets one when it is next loaded."""
        blanks = ", ".join("?" * len(_COLUMNS))
        self._database.executemany(
            f"INSERT OR REPLACE INTO copies VALUES ({blanks})", map(_as_row, copies)
        )

    def update(self, copies: Iterable[Copy], *columns: str) -> None:
        """Store changes to a few columns. Over a large folder, `save` takes thrice as long."""
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self._database.executemany(
            f"UPDATE copies SET {assignments} WHERE id = ?", map(attrgetter(*columns, "id"), copies)
        )

    def add_keys(self, folder: Folder, listed: Iterable[tuple[str, int]]) -> None:
        self._database.executemany(
            "INSERT INTO copies (folder, key, place, marks, since) VALUES (?, ?, ?, ?, ?)",
            ((folder.id, os.fsencode(key), folder.place, marks, self.now) for key, marks in listed),
        )

    def remove(self, copies: Iterable[Copy]) -> None:
        self._database.executemany("DELETE FROM copies WHERE id = ?", ((c.id,) for c in copies))

    def owe(self, owed: Owed) -> None:
        """Have every settled message compared with the model again."""
        self._database.execute(
            "UPDATE copies SET owed = ? WHERE label IS NOT NULL AND owed IS NOT 'restore'", (owed,)
        )

    def drop_departed(self) -> None:
        limit = self.now - KEEP_DEPARTED_DAYS * DAY_SECONDS
        self._database.execute("DELETE FROM copies WHERE left_at < ?", (limit,))

    def note(self, name: str) -> str:
        row = self._database.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return str(row[0]) if row else ""

    def set_note(self, name: str, value: str) -> None:
        if value != self.note(name):
            self._database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, value))

    def health(self) -> dict[str, Health]:
        """By account name. An account that has had no round is absent."""
        return {
            os.fsdecode(name): Health(good_at, failed_at, os.fsdecode(error or b""))
            for name, good_at, failed_at, error in self._database.execute("SELECT * FROM health")
        }

    def note_round(self, account: str, error: str) -> None:
        name = os.fsencode(account)
        self._database.execute("INSERT OR IGNORE INTO health (account) VALUES (?)", (name,))
        # Each pushes the other back, so that two rounds in one second keep their order.
        if error:
            change = "failed_at = :now, good_at = min(good_at, :now - 1), error = :error"
        else:
            change = "good_at = :now, failed_at = min(failed_at, :now - 1)"
        self._database.execute(
            f"UPDATE health SET {change} WHERE account = :name",
            {"now": self.now, "error": os.fsencode(error), "name": name},
        )

    def _write_folder(self, folder: Folder) -> None:
        self._database.execute(
            "UPDATE folders SET place = ?, is_started = ?, version = ? WHERE id = ?",
            (folder.place, folder.is_started, folder.version, folder.id),
        )

    def _among(self, column: str, values: list[bytes]) -> list[Copy]:
        copies: list[Copy] = []
        for start in range(0, len(values), _MAX_PARAMETERS):
            some = values[start : start + _MAX_PARAMETERS]
            copies += self._select(f"WHERE {column} IN ({', '.join('?' * len(some))})", *some)
        return copies

    def _select(self, condition: str, *values: object) -> Iterator[Copy]:
        for id, folder, key, *rest in self._database.execute(
            f"SELECT * FROM copies {condition}", values
        ):
            yield Copy(id, self._folders.get(folder), os.fsdecode(key), *rest)


def _folder(
    id: int, name: str, place: Place, account: Account | None, is_started: bool, version: str | None
) -> Folder:
    if not account:
        return Folder(id, name, place, name, False, True, is_started, version)
    is_sorted = account.is_sorted and name in (account.inbox, account.junk, account.unsure)
    return Folder(id, name, place, account.name, True, is_sorted, is_started, version)


def _as_row(copy: Copy) -> tuple[Any, ...]:
    return copy.id, copy.folder and copy.folder.id, os.fsencode(copy.key), *_plain_values(copy)
