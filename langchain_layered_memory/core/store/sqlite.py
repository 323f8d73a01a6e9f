"""SQLite, as a file in WAL mode or in memory.

A process has one connection, which its threads take in turn. That also gives them all the same
`:memory:` database, and lets the connection be closed around a fork, which SQLite's locks cannot survive.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import text
from sqlalchemy.dialects import sqlite

from ..errors import StoreError
from .database import Database, Row, Statement, Transaction

_DIALECT = sqlite.dialect(paramstyle="named")
_ADVICE = {
    "SQLITE_NOTADB": "It is not a layered-memory store. Choose another path.",
    "SQLITE_BUSY": "Another process holds its lock for longer than StorageOptions.timeout. Nothing was written.",
    "SQLITE_FULL": "Free some space and try again. Nothing was written.",
    "SQLITE_CANTOPEN": "Check that the path is a file in a folder that you may write to.",
    "SQLITE_READONLY": "Check that you may write to the file and to its folder.",
}


class SQLite(Database):
    shared = False
    table_names = Statement(text("SELECT name FROM sqlite_master WHERE type = 'table'"))
    _driver_errors = (sqlite3.Error,)

    def __init__(self, path: Path | None, timeout: float, read_only: bool) -> None:
        super().__init__(read_only)
        self.location = str(path or ":memory:")
        self._path = path
        self._timeout = timeout
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        if path and not read_only:
            _create(path)

    def _connected(self) -> sqlite3.Connection:
        self._check_open()
        if self._connection is None:
            connection = sqlite3.connect(
                self._uri(), timeout=self._timeout, isolation_level=None, check_same_thread=False, uri=True
            )
            try:
                connection.executescript(
                    f"PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA query_only = {self.read_only};"
                    f"PRAGMA journal_size_limit = {2**24}"
                )
            except sqlite3.Error:
                connection.close()
                raise
            self._connection = connection
        return self._connection

    def _uri(self) -> str:
        if self._path is None:
            return ":memory:"
        # A reader must not fold in a log that it finds. Without one, "rw" leaves no side files behind.
        mode = "ro" if self.read_only and Path(f"{self._path}-wal").exists() else "rw"
        return f"{self._path.as_uri()}?mode={mode}"

    def _query(self, statement: Statement, values: dict[str, Any]) -> list[Row]:
        with self._lock:
            return self._connected().execute(statement.sql(_DIALECT), values).fetchall()

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Transaction]:
        with self._lock:
            connection = self._connected()
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield Transaction(connection, _DIALECT)
                connection.execute("COMMIT")
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")

    def _explained(self, error: Exception) -> StoreError:
        advice = _ADVICE.get(getattr(error, "sqlite_errorname", ""), "")
        return StoreError(f"The store {self.location} failed: {error}. {advice}".strip())

    def prepare_for_writing(self) -> None:
        # Changing the journal mode ignores the busy timeout, so processes that start together retry.
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                self._connected().execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.Error as error:
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise self._explained(error) from error
                time.sleep(0.01)

    def lock_schema(self, transaction: Transaction) -> None:
        """A write transaction already locks the whole file."""

    def scrub(self) -> None:
        # The delete is committed by now. If the log cannot be emptied yet, the next scrub or close does it.
        with self._lock, suppress(sqlite3.Error):
            self._connected().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def before_fork(self) -> None:
        self._lock.acquire()
        if self._path:
            self._disconnect()

    def after_fork(self, in_child: bool) -> None:
        if in_child:
            self._lock = threading.RLock()
        else:
            self._lock.release()

    def close(self) -> None:
        with self._lock:
            self.closed = True
            self._disconnect()

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


def _create(path: Path) -> None:
    """Make the file ourselves, so that it, and the log that copies its mode, is its owner's alone."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise StoreError(f"Cannot create the store {path}: {error}. Choose a path that you may write to.") from error
