"""The file in which rounds remember things. docs/store.md describes its tables."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager

from spamfilter.accounts.connection import connected, format_of
from spamfilter.accounts.register import Account, load_accounts
from spamfilter.accounts.rounds.state import State
from spamfilter.errors import StoreUnavailableError
from spamfilter.system.home import make_home
from spamfilter.system.locks import attempts, try_record_lock

DATABASE_NAME = "sync.db"
LOCK_NAME = "sync.lock"
FORMAT_VERSION = 2
LOCK_WAIT_SECONDS = 300

# Users keep this file: a change here needs a new version, and a step in `migration`.
# Names and keys are bytes, because file names need not be text in any encoding.
_SCHEMA = """
CREATE TABLE folders (
    id INTEGER PRIMARY KEY,
    name BLOB NOT NULL UNIQUE,
    place TEXT NOT NULL,
    is_started INTEGER NOT NULL DEFAULT 0,
    version TEXT
);
CREATE TABLE copies (
    id INTEGER PRIMARY KEY,
    folder INTEGER REFERENCES folders,
    key BLOB NOT NULL,
    place TEXT NOT NULL,
    marks INTEGER NOT NULL,
    since INTEGER NOT NULL,
    is_backlog INTEGER NOT NULL DEFAULT 0,
    identity BLOB,
    stamp TEXT,
    cause TEXT,
    verdict TEXT,
    overruled TEXT,
    was_blocked INTEGER NOT NULL DEFAULT 0,
    score REAL,
    scored_by TEXT,
    is_suspect INTEGER NOT NULL DEFAULT 0,
    is_marked INTEGER NOT NULL DEFAULT 0,
    bound_for TEXT,
    label TEXT,
    is_doubted INTEGER NOT NULL DEFAULT 0,
    owed TEXT,
    left_at INTEGER
);
CREATE INDEX present ON copies (folder, key, marks) WHERE left_at IS NULL;
CREATE INDEX by_identity ON copies (identity);
CREATE INDEX unsettled ON copies (folder) WHERE left_at IS NULL
    AND (label IS NULL OR owed IS NOT NULL OR (place = 'inbox' AND label = 'spam'));
CREATE INDEX doubted ON copies (folder) WHERE is_doubted;
CREATE INDEX departed ON copies (left_at) WHERE left_at IS NOT NULL;
CREATE TABLE health (account BLOB PRIMARY KEY, good_at INTEGER, failed_at INTEGER, error BLOB);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL)
"""


@contextmanager
def open_state(home: str) -> Iterator[State]:
    """Wait for any other round to end, and have the file alone until the block ends."""
    make_home(home)
    path = os.path.join(home, DATABASE_NAME)
    with _locked(os.path.join(home, LOCK_NAME)):
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        with _connected(path) as database:
            _prepare(database, home)
            yield State(database)


@contextmanager
def view_state(home: str, *, scratch: bool = False) -> Iterator[State]:
    """Look without waiting for a round. A `scratch` view can be changed, and is then discarded."""
    path = os.path.join(home, DATABASE_NAME)
    with ExitStack() as stack:
        memory = stack.enter_context(closing(sqlite3.connect(":memory:")))
        if not os.path.exists(path):
            _prepare(memory, home)
            yield State(memory)
            return
        database = stack.enter_context(_connected(path))
        if format_of(database, path, FORMAT_VERSION) != FORMAT_VERSION:
            with open_state(home):
                pass
        if scratch:
            database.backup(memory)
        yield State(memory if scratch else database)


def current_accounts(home: str) -> list[Account]:
    """Load the accounts, after any upgrade that brings some. A mistyped home is not created."""
    if os.path.exists(os.path.join(home, DATABASE_NAME)):
        with view_state(home):
            pass
    return load_accounts(home)


def _prepare(database: sqlite3.Connection, home: str) -> None:
    """Create the tables or upgrade them, in one transaction."""
    version = format_of(database, os.path.join(home, DATABASE_NAME), FORMAT_VERSION)
    if version == FORMAT_VERSION:
        return
    from spamfilter.accounts.rounds import migration

    database.execute("BEGIN")
    old = migration.take_format_1(database) if version else None
    for statement in _SCHEMA.split(";"):
        database.execute(statement)
    if old:
        migration.convert(old, State(database), home)
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    database.commit()


def _connected(path: str) -> AbstractContextManager[sqlite3.Connection]:
    return connected(path, 60, "your folders are read afresh; the model is not affected")


@contextmanager
def _locked(path: str) -> Iterator[None]:
    failure = StoreUnavailableError(
        f"Another round, `review` or `undo` has held {path} for {LOCK_WAIT_SECONDS} seconds. "
        "Try again when it has ended."
    )
    with open(path, "ab") as file:
        for _ in attempts(LOCK_WAIT_SECONDS, failure):
            if try_record_lock(file.fileno()):
                break
        yield
