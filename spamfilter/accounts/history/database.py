"""The file that holds the history. docs/store.md describes its tables."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from spamfilter.accounts.connection import connected, format_of
from spamfilter.config import Config
from spamfilter.results import Learned
from spamfilter.system.home import make_home

DATABASE_NAME = "history.db"
FORMAT_VERSION = 1
# Nobody holds the file for long, and a delivery may be what is waiting.
WAIT_SECONDS = 3

# Paths are bytes, because file names need not be text in any encoding.
_SCHEMA = """
CREATE TABLE acts (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    command TEXT NOT NULL,
    user BLOB NOT NULL,
    teacher BLOB NOT NULL,
    model_id TEXT NOT NULL,
    can_undo INTEGER NOT NULL,
    is_undone INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    identity BLOB NOT NULL UNIQUE,
    sender TEXT NOT NULL,
    subject TEXT NOT NULL,
    source BLOB NOT NULL,
    last_act INTEGER NOT NULL,
    met_at INTEGER,
    filed_as TEXT,
    label TEXT
);
CREATE INDEX by_last_act ON messages (last_act);
CREATE INDEX by_arrival ON messages (met_at, filed_as, label) WHERE met_at IS NOT NULL;
CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    act INTEGER NOT NULL,
    message INTEGER NOT NULL,
    action TEXT NOT NULL,
    verdict TEXT NOT NULL,
    why TEXT NOT NULL,
    probability REAL,
    standing TEXT,
    destination BLOB,
    count INTEGER NOT NULL
);
CREATE INDEX entries_by_act ON entries (act);
CREATE TABLE changes (
    act INTEGER NOT NULL,
    before TEXT NOT NULL,
    after TEXT NOT NULL,
    identities BLOB NOT NULL
);
CREATE INDEX changes_by_act ON changes (act);
CREATE TABLE moves (
    act INTEGER NOT NULL,
    identity BLOB NOT NULL,
    origin BLOB NOT NULL,
    destination BLOB NOT NULL,
    key BLOB NOT NULL,
    held TEXT NOT NULL
);
CREATE INDEX moves_by_act ON moves (act)
"""


def history_path(home: str) -> str:
    return os.path.join(home, DATABASE_NAME)


def kept_since(config: Config) -> int:
    """Return the time of the oldest act that may be kept."""
    return max(int(time.time()) - config.history_days * 24 * 3600, 0)


@contextmanager
def changing_history(home: str) -> Iterator[sqlite3.Connection]:
    """Make all of the block's changes or none."""
    make_home(home)
    path = history_path(home)
    os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    with _connected(path) as database:
        # What has expired must not linger in free pages.
        database.execute("PRAGMA secure_delete = ON")
        database.execute("BEGIN IMMEDIATE")
        if not format_of(database, path, FORMAT_VERSION):
            _make(database)
        yield database
        database.commit()


@contextmanager
def viewing_history(home: str, config: Config) -> Iterator[sqlite3.Connection]:
    """Only a query that is under way holds off writers. Where there is none, it is empty."""
    path = history_path(home)
    if config.history_days and os.path.exists(path):
        with _connected(path) as database:
            if format_of(database, path, FORMAT_VERSION):
                yield database
                return
    with closing(sqlite3.connect(":memory:")) as database:
        _make(database)
        yield database


def write_learned(learned: Learned | None) -> str:
    return json.dumps(learned and learned[:3])


def read_learned(text: str) -> Learned | None:
    values = json.loads(text)
    return Learned(*values) if values else None


def _make(database: sqlite3.Connection) -> None:
    for statement in _SCHEMA.split(";"):
        database.execute(statement)
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _connected(path: str) -> AbstractContextManager[sqlite3.Connection]:
    return connected(path, WAIT_SECONDS, "a new history begins; the model is not affected")
