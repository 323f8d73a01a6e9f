"""PostgreSQL through psycopg 3, on the pool of a SQLAlchemy Engine."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import URL, Engine, create_engine, exc, text
from sqlalchemy.dialects.postgresql import psycopg as psycopg_dialect

from ..errors import InvalidInputError, MissingExtraError
from .database import Database, Row, Statement, Transaction

try:
    import psycopg
except ImportError as error:
    raise MissingExtraError("A PostgreSQL store", "postgres") from error

_DIALECT = psycopg_dialect.dialect(paramstyle="pyformat")  # type: ignore[no-untyped-call]
_LOCK_SCHEMA = Statement(text("SELECT pg_advisory_xact_lock(hashtext('layered_memory_migrations'))"))


class Postgres(Database):
    shared = True
    table_names = Statement(text("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"))
    _driver_errors = (psycopg.Error, exc.SQLAlchemyError)

    def __init__(self, target: URL | Engine, timeout: float, read_only: bool) -> None:
        super().__init__(read_only)
        self._owns_engine = isinstance(target, URL)
        self._engine = _engine_for(target, timeout) if isinstance(target, URL) else target
        if self._engine.dialect.driver != "psycopg":
            raise InvalidInputError("The Engine must use psycopg 3: create it from a postgresql+psycopg:// URL.")
        url = self._engine.url
        query = {key: value for key, value in url.query.items() if "password" not in key}
        self.location = URL.create(
            "postgresql", url.username, None, url.host, url.port, url.database, query
        ).render_as_string()
        self._begin_write = (
            f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {max(1, round(timeout * 1000))}"
        )

    @contextmanager
    def _started(self, sql: str, values: dict[str, Any] | None = None) -> Iterator[psycopg.Cursor[Any]]:
        """Run a first statement, which changes nothing and so can be sent again if the server has restarted."""
        for may_retry in (True, False):
            pooled = self._engine.raw_connection()
            connection: Any = pooled.driver_connection
            autocommit = connection.autocommit
            try:
                try:
                    connection.autocommit = True
                    cursor = connection.execute(sql, values)
                except psycopg.OperationalError:
                    if may_retry and connection.closed:
                        self._engine.dispose()
                        continue
                    raise
                yield cursor
                return
            finally:
                with suppress(psycopg.Error):
                    connection.rollback()
                    connection.autocommit = autocommit
                if connection.closed:
                    pooled.invalidate()
                else:
                    pooled.close()

    def _query(self, statement: Statement, values: dict[str, Any]) -> list[Row]:
        with self._started(statement.sql(_DIALECT), values) as cursor:
            return cursor.fetchall()

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Transaction]:
        with self._started(self._begin_write if write else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as cursor:
            yield Transaction(cursor.connection, _DIALECT)
            cursor.connection.commit()

    def prepare_for_writing(self) -> None:
        """The server's settings are its administrator's."""

    def lock_schema(self, transaction: Transaction) -> None:
        transaction.run(_LOCK_SCHEMA)

    def scrub(self) -> None:
        """Dead rows are left to the server's own vacuum."""

    def before_fork(self) -> None:
        """The parent keeps its connections."""

    def after_fork(self, in_child: bool) -> None:
        if in_child:
            self._engine.dispose(close=False)

    def close(self) -> None:
        self.closed = True
        if self._owns_engine:
            self._engine.dispose()


def _engine_for(url: URL, timeout: float) -> Engine:
    defaults = {"connect_timeout": str(max(2, round(timeout)))}
    url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
    return create_engine(url, isolation_level="AUTOCOMMIT", pool_timeout=timeout)
