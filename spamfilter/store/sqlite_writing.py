"""Write to an SQLite file: one writer at a time, and in bulk."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain

from spamfilter.disk import private, sync_folder
from spamfilter.store.base import WRITE_WAIT_SECONDS, parts

# With five values each, this is within the 999 variables that any SQLite allows a statement.
_ROWS = 199
_PAGE_SIZE = "PRAGMA page_size = 32768"
_WRITE_AHEAD = "PRAGMA journal_mode = WAL"


def begin(database: sqlite3.Connection, check: Callable[[sqlite3.Connection], object]) -> None:
    """Wait for the write lock in short steps, which Ctrl-C can interrupt."""
    database.execute("PRAGMA busy_timeout = 200")
    for is_last in _attempts():
        try:
            # Before anything is set, since it may be some other program's database.
            check(database)
            for statement in (_PAGE_SIZE, _WRITE_AHEAD, "PRAGMA journal_size_limit = 8388608"):
                database.execute(statement)
            database.execute("BEGIN IMMEDIATE")
            return
        except sqlite3.OperationalError as error:
            if is_last or not error.sqlite_errorname.startswith("SQLITE_BUSY"):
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
        self.database.execute(_WRITE_AHEAD)
        self.database.close()
        if os.path.exists(self._final):
            raise FileExistsError("another program put a model there meanwhile")
        # The log of a model that was deleted would be replayed into this one.
        _remove(f"{self._final}-wal", f"{self._final}-shm")
        os.rename(self._path, self._final)
        sync_folder(os.path.dirname(self._final))

    def discard(self) -> None:
        self.database.close()
        _remove(self._path)


@contextmanager
def draft_if_missing(path: str) -> Iterator[Draft | None]:
    """Give a draft if there is no such file. Its folder's lock keeps other drafts out."""
    path = os.path.realpath(path)
    with ExitStack() as held:
        if not os.path.exists(path):
            folder = os.open(os.path.dirname(path), os.O_RDONLY)
            held.callback(os.close, folder)
            _lock(folder)
        if os.path.exists(path):
            held.close()
            yield None
        else:
            draft = Draft(path)
            held.callback(draft.discard)
            draft.begin()
            yield draft


def insert(database: sqlite3.Connection, table: str, rows: Iterable[tuple[object, ...]]) -> None:
    """Insert or replace rows. SQLite writes each part on another core while the next is made."""
    with ThreadPoolExecutor(1) as writer:
        writing: Future[sqlite3.Cursor] | None = None
        for part in parts(rows, _ROWS):
            marks = ",".join([f"({','.join('?' * len(part[0]))})"] * len(part))
            statement = f"INSERT OR REPLACE INTO {table} VALUES {marks}", list(chain(*part))
            if writing:
                writing.result()
            if len(part) == _ROWS:
                writing = writer.submit(database.execute, *statement)
            else:
                database.execute(*statement)
        if writing:
            writing.result()


def _lock(folder: int) -> None:
    for is_last in _attempts():
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            if is_last:
                raise BlockingIOError("another writer is creating a model in its folder") from None


def _attempts() -> Iterator[bool]:
    """Pace a writer's attempts, and say whether each is the last."""
    give_up = time.monotonic() + WRITE_WAIT_SECONDS
    while True:
        yield time.monotonic() > give_up
        time.sleep(0.01)


def _remove(*paths: str) -> None:
    for path in paths:
        with suppress(FileNotFoundError):
            os.unlink(path)
