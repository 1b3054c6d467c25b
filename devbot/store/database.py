"""The database: an SQLite file, or PostgreSQL for several hosts. Its schema is kept up to date."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
import tenacity
from filelock import FileLock

from devbot.core import limits
from devbot.core.errors import ConfigError, DiskError, OutageError
from devbot.core.text import one_line
from devbot.process.disk import blaming_disk, require_room
from devbot.store import schema

T = TypeVar("T")

_BUSY_SECONDS = 60
IDLE_TRANSACTION_SECONDS = 10
"""A host that is paused inside a transaction holds its locks for no longer than this."""


class Database:
    """Runs transactions, and runs them again if the server was away."""

    def __init__(self, location: Path | str) -> None:
        self.is_shared = isinstance(location, str)
        self.patience: float = limits.DATABASE_OUTAGE_SECONDS
        """For how many seconds to try again while the server is away."""
        self._engine = _postgres(location) if isinstance(location, str) else _sqlite(location)
        self.now: sa.ColumnElement[float] = sa.literal_column(
            "date_part('epoch', clock_timestamp())"
            if self.is_shared
            else "((julianday('now') - 2440587.5) * 86400.0)",
            sa.Float,
        )
        """Seconds since 1970 on the database's clock, the one that all hosts agree on."""
        self._open_shared() if self.is_shared else self._open_file(Path(location))

    @property
    def url(self) -> sa.URL:
        """Where it is. Its `str` hides the password."""
        return self._engine.url

    def close(self) -> None:
        """Close the connections."""
        self._engine.dispose()

    def rows(self, query: sa.Select[*tuple[Any, ...]]) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        """Answer a query."""

        def read() -> Sequence[sa.Row[*tuple[Any, ...]]]:
            with self._engine.connect() as connection:
                return connection.execute(query).all()

        return self._outlasting_restarts(read)

    def change(self, statement: sa.Insert | sa.Update | sa.Delete) -> bool:
        """Run one statement, and say whether it touched a row."""
        counted = statement.execution_options(preserve_rowcount=True)
        return self.write(lambda connection: connection.execute(counted).rowcount > 0)

    def write(self, work: Callable[[sa.Connection], T], *, turn: str | None = None) -> T:
        """Run a transaction, which must be safe to repeat. Those of one `turn` never overlap."""
        return self._outlasting_restarts(lambda: self._transact(work, turn))

    def insert_new(self, table: sa.Table) -> sa.Insert:
        """Return an insert that leaves a row with the same key alone."""
        if self.is_shared:
            from sqlalchemy.dialects.postgresql import insert

            return insert(table).on_conflict_do_nothing()
        return table.insert().prefix_with("OR IGNORE")

    def _transact(self, work: Callable[[sa.Connection], T], turn: str | None) -> T:
        with self._engine.begin() as connection:
            if not self.is_shared:
                # The driver's own transactions leave out reads and DDL.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif turn:
                key = sa.func.hashtext(f"devbot {turn}")
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))
            return work(connection)

    def _outlasting_restarts(self, action: Callable[[], T]) -> T:
        if not self.is_shared:
            return action()
        try:
            return tenacity.Retrying(
                retry=tenacity.retry_if_exception(_is_passing),
                stop=tenacity.stop_after_delay(self.patience),
                wait=tenacity.wait_exponential(multiplier=0.1, max=2),
                reraise=True,
            )(action)
        except sa.exc.OperationalError as error:
            raise OutageError(f"The database is out of reach: {_cause(error)}") from None

    def _open_file(self, path: Path) -> None:
        try:
            # Two processes that turn WAL on at once get "locked" with no wait.
            with blaming_disk(path.parent), FileLock(f"{path}.lock", timeout=_BUSY_SECONDS):
                self._update_schema()
        except PermissionError:
            raise DiskError.read_only(path.parent) from None
        except sa.exc.DatabaseError as error:
            raise ConfigError(
                f"Cannot open the store {path}: {error.orig}.",
                "Restore it from a backup, or move it away to start with an empty one.",
            ) from None

    def _open_shared(self) -> None:
        try:
            self._update_schema()
        except sa.exc.DBAPIError as error:
            raise OutageError(
                f"Cannot open the store {self.url.set(query={})}: {_cause(error)}",
                "Check DEVBOT_DATABASE_URL, that the database exists, and that its server is up.",
            ) from None

    def _update_schema(self) -> None:
        with self._engine.connect() as connection:
            if _revision(connection) == schema.REVISION:
                return
        self._transact(_create_or_migrate, "schema")


def raise_if_disk_is_behind(error: BaseException, file: Path) -> None:
    """Raise a `DiskError` for an error of SQLite's that does not mean a damaged file."""
    code = getattr(error, "sqlite_errorname", "")
    if code == "SQLITE_FULL":
        raise DiskError.full(file) from None
    if code.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")):
        require_room(file.parent)
        # Its log and its shared memory are files beside it.
        for each in (file.parent, *sorted(file.parent.glob(f"{file.name}*"))):
            if not os.access(each, os.W_OK):
                raise DiskError.read_only(each) from None


def _revision(connection: sa.Connection) -> str | None:
    exists = sa.inspect(connection).has_table(schema.versions.name)
    return connection.scalar(sa.select(schema.versions)) if exists else None


def _create_or_migrate(connection: sa.Connection) -> None:
    if (current := _revision(connection)) is None:
        schema.metadata.create_all(connection)
        schema.versions.create(connection)
        connection.execute(schema.versions.insert().values(version_num=schema.REVISION))
    elif current != schema.REVISION:
        from devbot.store.migrations import upgrade

        upgrade(connection, current)


def _sqlite(path: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
        pool_timeout=_BUSY_SECONDS,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA foreign_keys=ON")

    @sa.event.listens_for(engine, "handle_error")
    def explain(context: sa.engine.ExceptionContext) -> None:
        raise_if_disk_is_behind(context.original_exception, path)

    return engine


def _postgres(given: str) -> sa.Engine:
    try:
        url = sa.make_url(given)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if not url or url.get_backend_name() not in ("postgres", "postgresql"):
        raise ConfigError(
            "DEVBOT_DATABASE_URL is not a PostgreSQL URL.",
            "Write it as postgresql://USER:PASSWORD@HOST/DATABASE, or unset it to use SQLite.",
        )
    # Without these, a server that vanished would be waited for until TCP gave up.
    patience = {"connect_timeout": "10", "tcp_user_timeout": "30000", "keepalives_idle": "15"}
    url = url.set(drivername="postgresql+psycopg", query={**patience, **url.query})
    engine = sa.create_engine(url, pool_size=2, max_overflow=3, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        milliseconds = IDLE_TRANSACTION_SECONDS * 1000
        connection.execute(f"SET idle_in_transaction_session_timeout = {milliseconds}")
        connection.commit()

    return engine


def _is_passing(error: BaseException) -> bool:
    is_dropped = isinstance(error, sa.exc.DBAPIError) and error.connection_invalidated
    return is_dropped or isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError)


def _cause(error: sa.exc.DBAPIError) -> str:
    return one_line(str(error.orig).partition("\n")[0], 300)
