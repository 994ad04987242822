"""Connects to SQLite or PostgreSQL, and gives both the same rule: one writer at a time.

Write transactions take milliseconds, since slow work is done before they begin. Running them one
after another means that no check-then-write anywhere in the service can race, on either database.
"""

from sqlite3 import Connection as SqliteConnection

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from cryobake.errors import InputError
from cryobake_app.settings import Settings

_WRITER_LOCK = 0x6372796F  # any number will do, so long as every process uses the same


def connect(settings: Settings) -> Engine:
    """Return an engine for reading. `for_writing` derives the one that may write."""
    url = _database_url(settings)
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, connect_args={"timeout": 60}, pool_size=20, max_overflow=-1)
        event.listen(engine, "connect", _configure_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
    else:
        engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": 5},
            isolation_level="REPEATABLE READ",  # a read sees one moment, as it does in SQLite
            pool_pre_ping=True,
            pool_size=10,
            max_overflow=30,
        )
        event.listen(engine, "begin", _begin_postgresql)
    return engine


def for_writing(engine: Engine) -> Engine:
    """Return `engine` with transactions that begin by waiting for other writers."""
    if engine.name == "sqlite":
        return engine.execution_options(writes=True)
    # A snapshot taken before the lock was granted would miss the previous writer's work.
    return engine.execution_options(writes=True, isolation_level="READ COMMITTED")


def _database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir / "cryobake.sqlite"))
    try:
        url = make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() in ("sqlite", "postgresql", "postgres"):
            return url
    except (ArgumentError, ValueError):
        pass
    raise InputError("CRYOBAKE_DATABASE_URL: expected postgresql://USER:PASSWORD@HOST/DATABASE")


def _configure_sqlite(connection: SqliteConnection, _: object) -> None:
    connection.isolation_level = None  # `_begin_sqlite` says BEGIN, not the driver
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _begin_postgresql(connection: Connection) -> None:
    if connection.get_execution_options().get("writes"):
        # The time-out frees the lock from a machine that vanished while holding it.
        connection.exec_driver_sql(
            "SELECT set_config('idle_in_transaction_session_timeout', '60s', true), "
            f"pg_advisory_xact_lock({_WRITER_LOCK})"
        )
