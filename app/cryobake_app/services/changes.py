"""What follows from a change: results are outdated, and a leaderboard is brought up to date."""

from sqlalchemy import select

from cryobake_app.store import queue
from cryobake_app.store.database import Transaction
from cryobake_app.store.tables import Dataset, Entry, Job

LEADERBOARD = "leaderboard"
"""The kind of job that the service starts by itself."""


def micrographs_changed(db: Transaction, dataset: Dataset) -> None:
    """Record a change to a dataset's micrographs or their CTFs."""
    dataset.revision += 1
    update_leaderboard(db, dataset)


def picks_changed(db: Transaction, entry: Entry) -> None:
    """Record a change to a pick set's picks."""
    entry.revision += 1
    if entry.is_reference or entry.submitted_at:
        update_leaderboard(db, entry.dataset)


def update_leaderboard(db: Transaction, dataset: Dataset) -> None:
    """If the dataset hosts a bakeoff, see that a job is waiting to rank it."""
    waiting = select(Job.id).filter_by(dataset_id=dataset.id, kind=LEADERBOARD, state="queued")
    if dataset.bakeoff and not db.scalar(waiting):
        job = Job(kind=LEADERBOARD, lane="quick", options={}, is_private=True)
        job.dataset_id, job.owner_id = dataset.id, dataset.owner_id
        queue.enqueue(db, job)
