"""The embedded store: one SQLite file in write-ahead mode, so that no writer blocks a reader."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING, Any

from spamfilter.errors import StoreError, StoreUnavailableError
from spamfilter.results import LABELS, Label
from spamfilter.store.base import (
    FORMAT_VERSION,
    Commit,
    Header,
    Snapshot,
    Store,
    dump_header,
    dump_summary,
    parts,
    seal,
)
from spamfilter.store.entries import Entry
from spamfilter.system.disk import database_fault
from spamfilter.system.home import make_home
from spamfilter.system.ownership import make_folder

if TYPE_CHECKING:
    from spamfilter.store.sqlite_writing import Draft

APPLICATION_ID = int.from_bytes(b"spmf")
# Readers wait only while a log is recovered or removed.
READ_WAIT_SECONDS = 5

_SCHEMA = (
    "CREATE TABLE header (id INTEGER PRIMARY KEY CHECK (id = 0), data BLOB NOT NULL)",
    "CREATE TABLE shards (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, data BLOB NOT NULL)",
    "CREATE INDEX shards_by_revision ON shards (revision)",
    """CREATE TABLE ledger (
        position INTEGER PRIMARY KEY, identity BLOB NOT NULL UNIQUE, label INTEGER NOT NULL,
        summary BLOB NOT NULL, vector BLOB NOT NULL)""",
    "CREATE INDEX ledger_by_label ON ledger (label)",
    f"PRAGMA application_id = {APPLICATION_ID}",
)


class SqliteStore(Store):
    def __init__(self, home: str, path: str) -> None:
        super().__init__(Header())
        self.name = path
        self._home = home
        self._connection: sqlite3.Connection | None = None
        self._file: tuple[int, int, int] | None = None
        self._caught_up: int | None = None
        self._draft: Draft | None = None

    def is_fresh(self) -> bool:
        with suppress(sqlite3.Error, OSError):
            if database := self._connect():
                return _data_version(database) == self._caught_up
        return False

    def read(self, shards: Sequence[int] = (), since: int | None = None) -> Snapshot:
        self._caught_up = None
        with self._reading() as database:
            if database is None:
                return Snapshot(self.notice(Header()), {})
            row = database.execute("SELECT data FROM header").fetchone()
            if row is None:
                raise self.damaged("it has no header")
            header = self.load_header(row[0])
            rows: list[Iterable[tuple[int, bytes]]] = []
            if shards:
                query = "SELECT value, data FROM json_each(?) CROSS JOIN shards ON shards.id=value"
                rows.append(database.execute(query, [json.dumps(list(shards))]))
            if since is not None and since < header.revision:
                query = "SELECT id, data FROM shards WHERE revision > ?"
                rows.append(database.execute(query, [since]))
            found = {shard: self.verify(data) for shard, data in chain(*rows)}
            if since is not None:
                self._caught_up = _data_version(database)
            return Snapshot(header, found)

    def summaries(self, identities: Sequence[bytes]) -> list[Entry | None]:
        rows = self._select("summary", identities)
        return [self.load_entry(*row) if row else None for row in rows]

    def entries(self, identities: Sequence[bytes]) -> Iterator[Entry]:
        return (self.load_entry(*row) for row in self._select("summary, vector", identities) if row)

    def oldest(self, count: int) -> list[bytes]:
        rows = self._query("SELECT identity FROM ledger ORDER BY position LIMIT ?", [count])
        return [identity for (identity,) in rows]

    def newest(self, label: Label, count: int) -> list[Entry]:
        rows = self._query(
            "SELECT summary FROM ledger WHERE label = ? ORDER BY position DESC LIMIT ?",
            [LABELS.index(label), count],
        )
        return [self.load_entry(summary) for (summary,) in reversed(rows)]

    @contextmanager
    def standing_still(self) -> Iterator[Header]:
        with self._faults():
            if database := self._connect():
                database.execute("BEGIN")
        try:
            yield self.read().header if database else Header()
        finally:
            self.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        from spamfilter.store.sqlite_writing import begin, draft_if_missing

        with ExitStack() as held:
            with self._faults():
                make_home(self._home)
                make_folder(os.path.dirname(self.name))
                self._draft = held.enter_context(draft_if_missing(self.name))
                # Closing rolls back whatever was not committed.
                held.callback(self.close)
                if self._draft:
                    self.close()
                    self._connection = self._draft.database
                elif database := self._connect():
                    begin(database, self.name, check=self._has_model)
                else:
                    raise FileNotFoundError("it was deleted meanwhile")
            yield

    def commit(self, change: Commit) -> None:
        from spamfilter.store.sqlite_writing import empty_log, insert

        database = self._connection
        assert database is not None
        assert database.in_transaction
        with self._faults():
            if not self._has_model(database):
                for statement in _SCHEMA:
                    database.execute(statement)
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            database.executemany("DELETE FROM ledger WHERE identity = ?", zip(change.removed))
            insert(database, "ledger", map(_ledger_row, change.added))
            header, shards = change.outcome
            rows = ((shard, header.revision, seal(data)) for shard, data in shards.items())
            insert(database, "shards", rows)
            insert(database, "header", [(0, dump_header(header))])
            database.commit()
            if self._draft:
                self._draft.publish()
            else:
                empty_log(database)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = self._file = self._caught_up = None

    def _select(self, columns: str, identities: Sequence[bytes]) -> Iterator[list[Any] | None]:
        """Yield those columns of each message's row, or None if it has none."""
        for some in parts(identities):
            marks = ",".join("?" * len(some))
            query = f"SELECT identity, {columns} FROM ledger WHERE identity IN ({marks})"
            yield from map({identity: row for identity, *row in self._query(query, some)}.get, some)

    def _query(self, statement: str, values: Sequence[object]) -> list[tuple[Any, ...]]:
        with self._reading() as database:
            return database.execute(statement, values).fetchall() if database else []

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection | None]:
        """Give a view of one moment, or None if there is no model yet."""
        with self._faults():
            database = self._connect()
            if database is None or database.in_transaction:
                yield database if database and self._has_model(database) else None
                return
            database.execute("BEGIN")
            try:
                yield database if self._has_model(database) else None
            finally:
                database.rollback()

    def _connect(self) -> sqlite3.Connection | None:
        if self._connection is not None and self._connection.in_transaction:
            return self._connection
        try:
            status = os.stat(self.name)
        except FileNotFoundError:
            self.close()
            return None
        # A daemon must follow a model that was replaced under it, or copied over.
        file = (status.st_dev, status.st_ino, status.st_mtime_ns)
        if self._file != file:
            self.close()
            address = "file:" + "".join(f"%{byte:02x}" for byte in os.fsencode(self.name))
            # In a read-only folder no log can be made, and with no log the file is the whole model.
            frozen = not (
                os.access(os.path.dirname(self.name), os.W_OK) or os.path.exists(f"{self.name}-wal")
            )
            self._connection = sqlite3.connect(
                address + ("?immutable=1" if frozen else "?mode=rw"),
                uri=True,
                timeout=READ_WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            # A frozen view would miss its owner's training, so it is opened anew for each read.
            self._file = None if frozen else file
        return self._connection

    def _has_model(self, database: sqlite3.Connection) -> bool:
        application, version, schema = database.execute(
            "SELECT * FROM pragma_application_id, pragma_user_version, pragma_schema_version"
        ).fetchone()
        if (application, version, schema) == (0, 0, 0):
            return False
        if application != APPLICATION_ID:
            raise self.damaged("it is some other program's database")
        self.check_version(version)
        return True

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            name = _error_name(error)
            if name in ("CORRUPT", "NOTADB", "ERROR"):
                raise self.damaged(error) from error
            is_busy = name in ("BUSY", "LOCKED") or isinstance(error, BlockingIOError)
            kind = StoreUnavailableError if is_busy else StoreError
            cause = error if is_busy else database_fault(error, self.name)
            raise kind(f"Cannot use the model in {self.name}: {cause}. It is unchanged.") from error


def _ledger_row(entry: Entry) -> tuple[None, bytes, int, bytes, bytes]:
    return None, entry.identity, LABELS.index(entry.label), dump_summary(entry), seal(entry.vector)


def _data_version(database: sqlite3.Connection) -> int:
    """Return a number that changes whenever another connection commits."""
    return int(database.execute("PRAGMA data_version").fetchone()[0])


def _error_name(error: Exception) -> str:
    """Return the middle of a name such as SQLITE_BUSY_RECOVERY."""
    return str(getattr(error, "sqlite_errorname", "_")).split("_")[1]
