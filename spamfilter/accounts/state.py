"""What `sync` remembers: the folders, the messages in them, and what became of each."""

import os
import sqlite3
import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

from spamfilter.results import Label, Verdict

# A message that is in no folder is remembered for a while: it may be on its way to another.
KEEP_DEPARTED_SECONDS = 90 * 24 * 3600

Stage = Literal["waiting", "due", "settled"]
"""Not yet a label; a label that this model has not been given; done with until it moves."""


class Folder(NamedTuple):
    id: int
    name: str
    label: Label
    fresh: bool
    """The user has just said what it holds, and no `sync` has finished with it since."""
    version: str | None
    """What the mailbox gave as its version before it was last read."""


class Copy(NamedTuple):
    """One place where a message is stored."""

    folder: Folder
    key: str
    seen: bool


class Message(NamedTuple):
    identity: bytes
    label: Label
    """That of the folder where it was first met, or last settled."""
    stage: Stage
    origin: str | None
    """The folder where it was first met, while it is waiting."""
    stamp: Verdict | None
    copies: list[Copy]


class Arrival(NamedTuple):
    """A key that is new to a folder."""

    key: str
    identity: bytes
    seen: bool
    stamp: Verdict | None


class State:
    """Queries on the open database. Nothing lasts until `commit`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def commit(self) -> None:
        self._database.commit()

    def folders(self) -> list[Folder]:
        rows = self._database.execute("SELECT * FROM folders ORDER BY id")
        return [Folder(row[0], os.fsdecode(row[1]), row[2], bool(row[3]), row[4]) for row in rows]

    def follow(self, name: str, label: Label) -> None:
        self._database.execute(
            """INSERT INTO folders (name, label, fresh) VALUES (?, ?, 1) ON CONFLICT (name)
            DO UPDATE SET label = excluded.label, fresh = 1, version = NULL
            WHERE label != excluded.label""",
            (os.fsencode(name), label),
        )

    def stop_following(self, folder: Folder) -> None:
        self.remove_keys(folder, self.keys(folder))
        self._database.execute("DELETE FROM folders WHERE id = ?", (folder.id,))

    def mark_synced(self, folder: Folder) -> None:
        self._database.execute("UPDATE folders SET fresh = 0 WHERE id = ? AND fresh", (folder.id,))

    def note_version(self, folder: Folder, version: str | None) -> None:
        if version != folder.version:
            self._database.execute(
                "UPDATE folders SET version = ? WHERE id = ?", (version, folder.id)
            )

    def keys(self, folder: Folder) -> dict[str, bool]:
        """Return each key that is known in a folder, and whether its message had been read."""
        rows = self._database.execute("SELECT key, seen FROM copies WHERE folder = ?", (folder.id,))
        return {os.fsdecode(key): bool(seen) for key, seen in rows}

    def note_seen(self, folder: Folder, changes: Iterable[tuple[str, bool]]) -> None:
        self._database.executemany(
            "UPDATE copies SET seen = ? WHERE folder = ? AND key = ?",
            ((seen, folder.id, os.fsencode(key)) for key, seen in changes),
        )

    def add_key(self, folder: Folder, arrival: Arrival) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO copies VALUES (?, ?, ?, ?)",
            (folder.id, os.fsencode(arrival.key), arrival.identity, arrival.seen),
        )
        self._database.execute(
            """INSERT INTO messages VALUES (?, ?, 'waiting', ?, ?, NULL)
            ON CONFLICT (identity) DO UPDATE SET left_at = NULL""",
            (arrival.identity, folder.label, os.fsencode(folder.name), arrival.stamp),
        )

    def remove_keys(self, folder: Folder, keys: Iterable[str]) -> None:
        places = [(folder.id, os.fsencode(key)) for key in keys]
        now = int(time.time())
        self._database.executemany(
            """UPDATE messages SET left_at = ?
            WHERE identity = (SELECT identity FROM copies WHERE folder = ? AND key = ?)""",
            ((now, *place) for place in places),
        )
        self._database.executemany("DELETE FROM copies WHERE folder = ? AND key = ?", places)

    def drop_departed(self) -> None:
        self._database.execute(
            """DELETE FROM messages WHERE left_at < ?
            AND NOT EXISTS (SELECT 1 FROM copies WHERE identity = messages.identity)""",
            (time.time() - KEEP_DEPARTED_SECONDS,),
        )

    def unsettled(self, folders: Iterable[Folder]) -> list[Message]:
        """Return the stored messages that are not settled, or have a copy under another label."""
        by_id = {folder.id: folder for folder in folders}
        rows = self._database.execute(
            """SELECT identity, label, stage, origin, stamp, folder, key, seen
            FROM messages JOIN copies USING (identity) WHERE identity IN (
                SELECT identity FROM copies INDEXED BY copies_by_identity
                JOIN messages USING (identity) JOIN folders ON id = folder
                WHERE stage != 'settled' OR messages.label != folders.label)"""
        )
        messages: dict[bytes, Message] = {}
        for identity, label, stage, origin, stamp, folder, key, seen in rows:
            if identity not in messages:
                origin = origin and os.fsdecode(origin)
                messages[identity] = Message(identity, label, stage, origin, stamp, [])
            messages[identity].copies.append(Copy(by_id[folder], os.fsdecode(key), bool(seen)))
        return list(messages.values())

    def settle(self, labels: dict[bytes, Label]) -> None:
        self._database.executemany(
            "UPDATE messages SET label = ?, stage = 'settled', origin = NULL WHERE identity = ?",
            ((label, identity) for identity, label in labels.items()),
        )

    def serve_model(self, model_id: str | None) -> None:
        """If this is not the model that was taught, every label is due again."""
        if self._database.execute("SELECT id FROM model").fetchone() != (model_id,):
            self._database.execute("UPDATE messages SET stage = 'due' WHERE stage = 'settled'")
            self.note_model(model_id)

    def note_model(self, model_id: str | None) -> None:
        self._database.execute("UPDATE model SET id = ? WHERE id IS NOT ?", (model_id, model_id))
