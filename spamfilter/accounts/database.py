"""The file in which `sync` and `filter` remember things between runs. See docs/folders.md."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from spamfilter.errors import StoreError, StoreUnavailableError
from spamfilter.system.home import make_home
from spamfilter.system.locks import attempts, try_record_lock

DATABASE_NAME = "sync.db"
LOCK_NAME = "sync.lock"
FORMAT_VERSION = 1
LOCK_WAIT_SECONDS = 300

# Users keep this file: a change here needs a new version, and a way to upgrade the old ones.
# Names and keys are bytes, because file names need not be text in any encoding.
_SCHEMA = f"""
BEGIN;
CREATE TABLE folders (
    id INTEGER PRIMARY KEY,
    name BLOB NOT NULL UNIQUE,
    label TEXT NOT NULL,
    fresh INTEGER NOT NULL,
    version TEXT
);
CREATE TABLE copies (
    folder INTEGER NOT NULL REFERENCES folders,
    key BLOB NOT NULL,
    identity BLOB NOT NULL,
    seen INTEGER NOT NULL,
    PRIMARY KEY (folder, key)
) WITHOUT ROWID;
CREATE INDEX copies_by_identity ON copies (identity);
CREATE TABLE messages (
    identity BLOB PRIMARY KEY,
    label TEXT NOT NULL,
    stage TEXT NOT NULL,
    origin BLOB,
    stamp TEXT,
    left_at INTEGER
) WITHOUT ROWID;
CREATE INDEX messages_by_leaving ON messages (left_at) WHERE left_at IS NOT NULL;
CREATE TABLE judged (
    sequence INTEGER PRIMARY KEY,
    identity BLOB NOT NULL UNIQUE,
    verdict TEXT NOT NULL,
    mailbox BLOB NOT NULL,
    answered INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE filtered (mailbox BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE model (id TEXT);
INSERT INTO model VALUES (NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@contextmanager
def open_database(home: str) -> Iterator[sqlite3.Connection]:
    """Wait for any other `sync` or `filter` to end, and have the file alone until the block ends.

    Otherwise `sync` could meet a message that `filter` has moved but not yet recorded.
    """
    make_home(home)
    path = os.path.join(home, DATABASE_NAME)
    with _locked(os.path.join(home, LOCK_NAME)):
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        try:
            with closing(sqlite3.connect(path)) as database:
                _prepare(database, path)
                yield database
        except sqlite3.OperationalError as error:
            raise StoreError(f"Cannot use {path}: {error}.") from error
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"{path} is damaged ({error}). Delete it and give your folders to "
                "`spamfilter sync` again; the model is not affected."
            ) from error


def _prepare(database: sqlite3.Connection, path: str) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{path} has format {version}, from a newer spamfilter; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade spamfilter."
        )
    if version == 0:
        database.executescript(_SCHEMA)


@contextmanager
def _locked(path: str) -> Iterator[None]:
    failure = StoreUnavailableError(
        f"Another `sync` or `filter` has held {path} for {LOCK_WAIT_SECONDS} seconds. "
        "Try again when it has ended."
    )
    with open(path, "ab") as file:
        for _ in attempts(LOCK_WAIT_SECONDS, failure):
            if try_record_lock(file.fileno()):
                break
        yield
