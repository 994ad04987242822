"""The store: transactions that keep rows, files and queue messages in step."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import Engine, delete, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from cryobake_app.settings import Settings
from cryobake_app.store import engines
from cryobake_app.store.broker import Broker
from cryobake_app.store.columns import new_id, now
from cryobake_app.store.files import Files, locked, sync_tree
from cryobake_app.store.tables import Job, Trash

_READERS_GRACE = timedelta(seconds=60)


class Transaction(Session):
    """A write, with the changes on disk and the messages that go with it."""

    def __init__(self, engine: Engine, files: Files) -> None:
        super().__init__(engine, expire_on_commit=False)
        self.files = files
        self.kept: list[str] = []
        self.announced: list[Job] = []
        self.has_discarded = False

    def keep(self, staged: Path, under: str) -> str:
        """Move a staging folder into the store and return its name. A rollback removes it."""
        folder = f"{under}/{new_id()}"
        self.kept.append(folder)
        self.files.move_in(staged, self.files.path(folder))
        return folder

    def discard(self, folder: str | None, *, being_read: bool = False) -> None:
        """Delete a folder after the commit; a little later if it may be `being_read`."""
        if folder is not None:
            self.add(Trash(folder=folder, due_at=now() + _READERS_GRACE * being_read))
            self.has_discarded |= not being_read

    def announce(self, job: Job) -> None:
        """Tell the workers after the commit that `job` can be claimed."""
        self.announced.append(job)


class Store:
    """Everything the service keeps. A process makes one and shares it between threads."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.files = Files(settings.data_dir)
        self.engine = engines.connect(settings)
        self.writer = engines.for_writing(self.engine)
        self.broker = settings.broker_url and Broker(settings.broker_url.get_secret_value())
        self._turn = threading.Lock()  # threads queue here; SQLite would have them sleep and retry

    def read(self) -> Session:
        """Return a session for a `with` block that sees the database at one moment."""
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def write(self, *staged: Path) -> Iterator[Transaction]:
        """Run the block as the only writer. `staged` are folders it may keep, synced first."""
        for folder in staged:
            sync_tree(folder)
        db = Transaction(self.writer, self.files)
        try:
            with self._turn, db, db.begin():
                yield db
        except BaseException as error:
            # A connection lost during the commit leaves its outcome unknown, so the files stay.
            if not (isinstance(error, DBAPIError) and error.connection_invalidated):
                for name in db.kept:
                    self.files.remove(name)
            raise
        if self.broker:
            self.broker.send([(job.id, job.lane) for job in db.announced])
        if db.has_discarded:
            self.empty_trash()

    def empty_trash(self) -> None:
        """Delete the folders that are due, unless a backup is copying them."""
        with self.read() as db:
            due = db.scalars(select(Trash).where(Trash.due_at <= now())).all()
        if not due:
            return
        with suppress(BlockingIOError), locked(self._trash_lock, wait=False, shared=True):
            for trash in due:
                self.files.remove(trash.folder)
            with self.write() as db:
                for trash in due:
                    db.execute(delete(Trash).where(Trash.id == trash.id))

    @contextmanager
    def nothing_deleted(self) -> Iterator[None]:
        """Keep every file on disk while the block runs."""
        with locked(self._trash_lock):
            yield

    @property
    def _trash_lock(self) -> Path:
        return self.files.root / "trash.lock"
