"""Write to an SQLite file: one writer at a time, and in bulk."""

import fcntl
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import chain

from spamfilter.store.base import WRITE_WAIT_SECONDS, parts
from spamfilter.system.disk import is_on_network, private, sync_folder
from spamfilter.system.locks import attempts

# With five values each, this is within the 999 variables that any SQLite allows a statement.
_ROWS = 199
_PAGE_SIZE = "PRAGMA page_size = 32768"


def _journal_mode(path: str) -> str:
    """A write-ahead log needs memory that all its users share (sqlite.org/wal.html)."""
    return f"PRAGMA journal_mode = {'DELETE' if is_on_network(path) else 'WAL'}"


def begin(
    database: sqlite3.Connection, path: str, check: Callable[[sqlite3.Connection], object]
) -> None:
    """Wait for the write lock in short steps, which Ctrl-C can interrupt."""
    database.execute("PRAGMA busy_timeout = 200")
    mode = _journal_mode(path)
    for _ in _attempts():
        try:
            # Before anything is set, since it may be some other program's database.
            check(database)
            for statement in (_PAGE_SIZE, mode, "PRAGMA journal_size_limit = 8388608"):
                database.execute(statement)
            database.execute("BEGIN IMMEDIATE")
            # Without a log, committing must wait for readers.
            database.execute("PRAGMA busy_timeout = 30000")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise


def empty_log(database: sqlite3.Connection) -> None:
    """Leave the whole model in its one file even while a daemon has it open: people copy it."""
    # If a reader or a full disk prevents this, the commit is safe in the log.
    with suppress(sqlite3.OperationalError):
        database.execute("PRAGMA busy_timeout = 50")
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


class Draft:
    """A new database, which gets its name when it is whole. A log would write it all twice."""

    def __init__(self, path: str) -> None:
        self._final = path
        self._path = f"{path}.draft"
        # A writer that was killed may have left one. SQLite would make it readable by all.
        _remove(self._path)
        os.close(private(self._path, os.O_CREAT))
        self.database = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)

    def begin(self) -> None:
        for statement in (_PAGE_SIZE, "PRAGMA journal_mode = OFF", "BEGIN IMMEDIATE"):
            self.database.execute(statement)

    def publish(self) -> None:
        """Put the committed draft in its place."""
        self.database.execute(_journal_mode(self._final))
        self.database.close()
        if os.path.exists(self._final):
            raise FileExistsError("another program put a model there meanwhile, so train again")
        # The log of a model that was deleted would be replayed into this one.
        _remove(f"{self._final}-wal", f"{self._final}-shm")
        os.rename(self._path, self._final)
        # The model is in place whatever happens now, and some file systems cannot sync a folder.
        with suppress(OSError):
            sync_folder(os.path.dirname(self._final))

    def close(self) -> None:
        """Throw the draft away, unless it has been published."""
        self.database.close()
        _remove(self._path)


@contextmanager
def draft_if_missing(path: str) -> Iterator[Draft | None]:
    """Give a draft if there is no such file. A lock file beside it keeps other drafts out."""
    path = os.path.realpath(path)
    if not os.path.exists(path):
        with _holding(f"{path}.lock"):
            if not os.path.exists(path):
                with closing(Draft(path)) as draft:
                    draft.begin()
                    yield draft
                return
    # A writer that was killed may have left these.
    _remove(f"{path}.draft", f"{path}.lock")
    yield None


def insert(database: sqlite3.Connection, table: str, rows: Iterable[tuple[object, ...]]) -> None:
    """Insert or replace rows. SQLite writes each part on another core while the next is made."""
    with ThreadPoolExecutor(1) as writer:
        writing: Future[sqlite3.Cursor] | None = None
        for part in parts(rows, _ROWS):
            marks = ",".join([f"({','.join('?' * len(part[0]))})"] * len(part))
            statement = f"INSERT OR REPLACE INTO {table} VALUES {marks}", list(chain(*part))
            if writing:
                writing.result()
            if len(part) < _ROWS:
                database.execute(*statement)
                return
            try:
                writing = writer.submit(database.execute, *statement)
            except RuntimeError as error:
                raise OSError("the system's limits leave no room for a thread") from error
        if writing:
            writing.result()


@contextmanager
def _holding(path: str) -> Iterator[None]:
    """Hold a lock file, and then remove it. One that a crash left holds up nobody."""
    for _ in _attempts():
        with open(path, "wb", opener=private) as lock:
            if _try_lock(lock.fileno(), path):
                try:
                    yield
                finally:
                    _remove(path)
                return


def _try_lock(descriptor: int, path: str) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Its last holder may have removed the file since we opened it.
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except (BlockingIOError, FileNotFoundError):
        return False


def _attempts() -> Iterator[None]:
    return attempts(WRITE_WAIT_SECONDS, BlockingIOError("another writer is holding it"))


def _remove(*paths: str) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.unlink(path)
