"""Runs one job: claims it, calls its kind's module, and commits only if the claim still stands."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.orm import Session

from cryobake.errors import InputError
from cryobake_app.services.problems import DISK_FULL, is_disk_full
from cryobake_app.store import queue
from cryobake_app.store.database import Store, Transaction
from cryobake_app.store.queue import Claim
from cryobake_app.store.tables import Entry, Job
from cryobake_worker.lease import Lease, LostClaimError
from cryobake_worker.task import Done, Split, Task

log = logging.getLogger(__name__)


class Runner:
    """A worker process has one."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._claim: Claim | None = None

    def run_job(self, job_id: str) -> None:
        """Do a job, unless another worker has it. It is safe to call this any number of times."""
        start = time.monotonic()
        try:
            self._claim = queue.claim(self.store, job_id)
            if self._claim:
                self._attempt(self._claim)
                seconds = round(time.monotonic() - start, 3)
                log.info("An attempt ended", extra={"job_id": job_id, "seconds": seconds})
        except (OperationalError, InterfaceError) as error:
            # Once the database is back, the lapse of the lease brings the job back too.
            log.warning("The database is away", extra={"job_id": job_id, "error": str(error)})
            time.sleep(1)
        finally:
            self._claim = None

    def hand_back(self) -> None:
        """Give up the job in hand, so that another worker starts on it at once."""
        if claim := self._claim:
            self._commit(claim, queue.release)

    def _attempt(self, claim: Claim) -> None:
        try:
            with Lease(self.store, claim) as lease, ExitStack() as cleanup:
                self._work(claim, lease, cleanup)
        except LostClaimError:
            pass
        except Exception as error:
            if isinstance(error, OperationalError | InterfaceError) and not is_disk_full(error):
                raise
            message = _message_for(error, claim)
            self._commit(claim, lambda db, job: queue.stop(db, job, "failed", message))

    def _work(self, claim: Claim, lease: Lease, cleanup: ExitStack) -> None:
        staged: list[Path] = []

        def new_folder() -> Path:
            staged.append(cleanup.enter_context(self.store.files.staging()))
            return staged[-1]

        with self.store.read() as db:
            if (row := queue.held(db, claim)) is None:
                return
            job = db.get_one(Job, row.parent_id) if row.parent_id else row
            parts = [part.folder for part in queue.parts_of(db, row)]
            entries = _entries_of(db, job)
            inputs = {"revision": job.subject.revision}
        is_resumed = bool(parts or row.parent_id)
        if is_resumed and job.stack_id and (job.inputs or {})["revision"] != inputs["revision"]:
            raise InputError("The stack's files changed while the job ran. Retry it.")
        task = Task(self.store, job, entries, lease.progress, new_folder, new_folder())
        module = import_module(f"cryobake_worker.jobs.{job.kind.replace('-', '_')}")
        outcome: Done | Split
        if row.parent_id:
            outcome = module.run_part(task, row.options)
        elif parts:
            outcome = module.join(task, [self.store.files.path(str(part)) for part in parts])
        else:
            outcome = module.run(task)

        def finish(db: Transaction, job: Job) -> None:
            if not parts:
                job.inputs = inputs | {"pick_sets": {e.id: e.revision for e in entries.values()}}
            _record(db, job, outcome, task.folder)

        self._commit(claim, finish, staged)

    def _commit(
        self, claim: Claim, change: Callable[[Transaction, Job], None], staged: Sequence[Path] = ()
    ) -> None:
        with self.store.write(*staged) as db:
            if job := queue.held(db, claim):
                change(db, job)


def _entries_of(db: Session, job: Job) -> dict[str, Entry]:
    entries = {}
    for name, id in job.entry_ids.items():
        if (entry := db.get(Entry, id)) is None:
            raise InputError(f"The pick set {name} has been deleted.")
        entries[name] = entry
    return entries


def _record(db: Transaction, job: Job, outcome: Done | Split, folder: Path) -> None:
    db.discard(job.folder)
    job.folder = db.keep(folder, job.subject.folder) if any(folder.iterdir()) else None
    job.version = version("cryobake")
    if isinstance(outcome, Split):
        queue.split(db, job, outcome.parts)
    else:
        queue.succeed(db, job, outcome.result | (outcome.save(db, job) if outcome.save else {}))


def _message_for(error: Exception, claim: Claim) -> str:
    if isinstance(error, InputError):
        return str(error)
    if is_disk_full(error):
        return DISK_FULL
    log.error("A job failed", extra={"job_id": claim.job_id}, exc_info=error)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory."
    if isinstance(error, OSError) and error.filename:
        return f"{Path(error.filename).name}: {error.strerror}"
    return f"Something went wrong ({type(error).__name__}). The server's log has more."
