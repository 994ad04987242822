"""Backup and restore. A backup is a data directory of its own, with its rows in SQLite."""

import shutil
from pathlib import Path

from sqlalchemy import Connection, func, select

from cryobake.errors import InputError
from cryobake_app.settings import Settings
from cryobake_app.store.columns import Row, new_id
from cryobake_app.store.database import Store
from cryobake_app.store.files import KEPT, sync_tree
from cryobake_app.store.migrate import open_store
from cryobake_app.store.tables import Dataset, Stack

_BATCH_ROWS = 1000


def back_up(store: Store, folder: Path) -> None:
    """Copy the store, as it is at one moment, to a new folder. The service may keep running."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: already holds files; back up to a new folder")
    unfinished = folder.with_name(f"{folder.name}.unfinished-{new_id()}")
    try:
        backup = _embedded_store(unfinished)
        _copy(store, backup)
        backup.engine.dispose()
        unfinished.replace(folder)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def restore(folder: Path, store: Store) -> None:
    """Fill a store that has no datasets or stacks from a backup, whichever database it uses."""
    if not (folder / "cryobake.sqlite").is_file():
        raise InputError(f"{folder}: not a Cryobake backup")
    with store.read() as db:
        if any(db.scalar(select(func.count()).select_from(table)) for table in (Dataset, Stack)):
            raise InputError(f"{store.files.root}: already holds data; restore to an empty server")
    _copy(_embedded_store(folder), store)


def _embedded_store(folder: Path) -> Store:
    return open_store(Settings(data_dir=folder, database_url=None, broker_url=None))


def _copy(source: Store, target: Store) -> None:
    # Files come before the rows that name them, so all that the snapshot names are on disk.
    with source.nothing_deleted(), source.engine.connect() as snapshot:
        snapshot.execute(select(Dataset.id).limit(1))  # the first read fixes the moment
        for name in KEPT:
            if source.files.path(name).exists():
                shutil.copytree(
                    source.files.path(name), target.files.path(name), dirs_exist_ok=True
                )
        sync_tree(target.files.root)
        with target.writer.begin() as connection:
            _copy_rows(snapshot, connection)


def _copy_rows(source: Connection, target: Connection) -> None:
    for table in reversed(Row.metadata.sorted_tables):
        target.execute(table.delete())
    for table in Row.metadata.sorted_tables:
        to_own_table = [key.parent for key in table.foreign_keys if key.references(table)]
        rows = select(table).order_by(*(column.is_not(None) for column in to_own_table))
        result = source.execute(rows.execution_options(yield_per=_BATCH_ROWS))
        for batch in result.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in batch])
