"""Open one of the home folder's small SQLite files, and name its faults."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from spamfilter.errors import StoreError
from spamfilter.system.disk import database_fault


@contextmanager
def connected(path: str, wait_seconds: float, if_deleted: str) -> Iterator[sqlite3.Connection]:
    """It keeps SQLite's plain journal, since a network file system cannot share the other kind."""
    try:
        with closing(sqlite3.connect(path, timeout=wait_seconds)) as database:
            yield database
    except sqlite3.OperationalError as error:
        cause = database_fault(error, path)
        raise StoreError(f"Cannot use {path}: {cause}.") from error
    except sqlite3.DatabaseError as error:
        raise StoreError(f"{path} is damaged ({error}). Delete it, and {if_deleted}.") from error


def format_of(database: sqlite3.Connection, path: str, newest: int) -> int:
    """Return 0 for an empty file, and refuse one from a later release."""
    version = int(database.execute("PRAGMA user_version").fetchone()[0])
    if version > newest:
        raise StoreError(
            f"{path} has format {version}, from a newer spamfilter; this one reads up to {newest}. "
            "Upgrade spamfilter."
        )
    return version
