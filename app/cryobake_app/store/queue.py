"""The life of a job: queued, claimed under a lease, perhaps split into parts, and ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import and_, func, select
from sqlalchemy.orm import Session

from cryobake_app.store.columns import Json, now
from cryobake_app.store.database import Store, Transaction
from cryobake_app.store.tables import Job

LANES = ("quick", "long")
"""Each lane has workers of its own, so a long job never holds up a quick one."""

UNFINISHED = ("queued", "running")

_CLAIMABLE = and_(Job.state.in_(UNFINISHED), Job.lease_until.is_(None), ~Job.is_waiting)


@dataclass(frozen=True)
class Claim:
    """One attempt's right to a job."""

    job_id: str
    attempt: int


def enqueue(db: Transaction, job: Job) -> None:
    """Put a new job, or one that has ended, at the start of its life."""
    job.state, job.progress, job.step, job.crashes = "queued", 0.0, "", 0
    job.error = job.started_at = job.finished_at = None
    db.add(job)
    db.flush()
    db.announce(job)


def claimable(db: Session, lane: str, limit: int) -> Sequence[str]:
    """List the ids of the oldest jobs that wait for a worker of `lane`."""
    oldest = select(Job.id).where(_CLAIMABLE, Job.lane == lane).order_by(Job.created_at)
    return db.scalars(oldest.limit(limit)).all()


def claim(store: Store, job_id: str) -> Claim | None:
    """Take a job, unless another worker has it or it has ended."""
    with store.write() as db:
        job = db.scalar(select(Job).where(Job.id == job_id, _CLAIMABLE))
        if job is None:
            return None
        job.state, job.started_at = "running", job.started_at or now()
        job.attempt += 1
        job.lease_until = now() + timedelta(seconds=store.settings.lease_s)
        return Claim(job.id, job.attempt)


def held(db: Session, claim: Claim) -> Job | None:
    """Return the job if the claim still stands: not cancelled, deleted, expired or taken over."""
    job = db.get(Job, claim.job_id)
    return job if job and job.attempt == claim.attempt and job.lease_until else None


def renew(store: Store, claim: Claim, progress: float, step: str) -> bool:
    """Extend the lease and record progress. False means that the worker should stop."""
    with store.write() as db:
        if job := held(db, claim):
            job.lease_until = now() + timedelta(seconds=store.settings.lease_s)
            job.progress, job.step = max(job.progress, progress), step or job.step
            _share_progress(db, job)
        return job is not None


def release(db: Transaction, job: Job) -> None:
    """Give an unfinished job back, for any worker to take."""
    job.lease_until, job.is_waiting = None, False
    db.announce(job)


def split(db: Transaction, job: Job, parts: Sequence[Json]) -> None:
    """Queue parts of a job. It is claimed again, to join them, when they have all succeeded."""
    job.lease_until, job.is_waiting, job.step = None, True, f"Running in {len(parts)} parts"
    same = ("owner_id", "kind", "lane", "dataset_id", "stack_id", "is_private", "entry_ids")
    for number, part in enumerate(parts):
        fields = {name: getattr(job, name) for name in same}
        enqueue(db, Job(parent_id=job.id, options={"number": number} | part, **fields))


def parts_of(db: Session, job: Job) -> list[Job]:
    """List the parts that a job was split into, in order."""
    parts = db.scalars(select(Job).where(Job.parent_id == job.id))
    return sorted(parts, key=lambda part: part.options["number"])


def succeed(db: Transaction, job: Job, result: Json) -> None:
    """End a job with its result."""
    job.result, job.progress = result, 1.0
    _end(db, job, "succeeded")
    if parent := _parent(db, job):
        _share_progress(db, job)
        if all(part.state == "succeeded" for part in parts_of(db, parent)):
            release(db, parent)


def stop(db: Transaction, job: Job, state: str, error: str | None = None) -> None:
    """End a job as failed or cancelled. A part takes the whole job with it."""
    job = _parent(db, job) or job
    job.error = error
    db.discard(job.folder)
    job.folder = None
    _end(db, job, state)


def recover(store: Store) -> None:
    """Give back jobs whose worker has gone quiet, and wake workers for jobs they never heard of."""
    expired = select(Job).where(Job.state == "running", Job.lease_until < now()).limit(1)
    with store.read() as db:
        any_expired = db.scalar(expired) is not None
    if any_expired:
        with store.write() as db:
            while job := db.scalar(expired):
                _crashed(db, job, store.settings.max_attempts)
    for lane in LANES:
        # Waiting for an empty queue keeps repeats from piling up behind a long job.
        if store.broker and store.broker.backlog(lane) == 0:
            with store.read() as db:
                unheard = claimable(db, lane, limit=100)
            store.broker.send([(job_id, lane) for job_id in unheard])


def _crashed(db: Transaction, job: Job, max_attempts: int) -> None:
    job.crashes += 1
    if job.crashes < max_attempts:
        release(db, job)
    else:
        cause = f"Its worker died {job.crashes} times while running it, perhaps for lack of memory."
        stop(db, job, "failed", cause)


def _end(db: Transaction, job: Job, state: str) -> None:
    job.state, job.step, job.finished_at = state, "", now()
    job.lease_until, job.is_waiting = None, False
    for part in parts_of(db, job):
        db.discard(part.folder)
        db.delete(part)


def _parent(db: Session, job: Job) -> Job | None:
    return db.get(Job, job.parent_id) if job.parent_id else None


def _share_progress(db: Session, part: Job) -> None:
    if parent := _parent(db, part):
        done = db.scalar(select(func.avg(Job.progress)).where(Job.parent_id == parent.id))
        parent.progress = max(parent.progress, 0.95 * float(done or 0))
