"""Watching, cancelling and deleting jobs, and fetching what they made."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from cryobake.bakeoff.options import TableFormat, TableName
from cryobake.bakeoff.tables import export_table
from cryobake.bakeoff.verdict import Verdict
from cryobake_app.schemas.common import Page
from cryobake_app.schemas.jobs import JobFilter, JobView
from cryobake_app.services import access
from cryobake_app.services.access import Caller
from cryobake_app.services.listing import page_of, view_of
from cryobake_app.services.problems import ConflictError
from cryobake_app.store import queue
from cryobake_app.store.columns import Json
from cryobake_app.store.tables import Entry, Job


def get_job(caller: Caller, job_id: str) -> JobView:
    """Return a job, with its result if it has one."""
    with caller.store.read() as db:
        return describe(db, caller, access.job(db, caller, job_id))


def list_jobs(caller: Caller, wanted: JobFilter) -> Page[JobView]:
    """List the jobs that the caller may see, newest first and without their results."""
    query = select(Job).filter_by(
        **wanted.model_dump(exclude={"limit", "offset"}, exclude_none=True)
    )
    query = query.where(access.jobs_seen(caller)).order_by(Job.created_at.desc())
    with caller.store.read() as db:
        loaded = query.options(selectinload(Job.dataset), selectinload(Job.stack))
        return page_of(db, loaded, wanted, lambda rows: _views(db, caller, rows))


def describe(db: Session, caller: Caller, job: Job) -> JobView:
    """Describe a job in full."""
    return _views(db, caller, [job])[0].model_copy(update={"result": job.result})


def cancel_job(caller: Caller, job_id: str) -> JobView:
    """Stop a job that has not finished."""
    with caller.store.write() as db:
        job = access.job(db, caller, job_id, "manage")
        if job.state in queue.UNFINISHED:
            queue.stop(db, job, "cancelled")
        elif job.state != "cancelled":
            raise ConflictError(f"This job has already {job.state}.")
        return describe(db, caller, job)


def delete_job(caller: Caller, job_id: str) -> None:
    """Delete a job with its files. A pick set or stack that it made stays."""
    with caller.store.write() as db:
        job = access.job(db, caller, job_id, "manage")
        queue.stop(db, job, "cancelled")
        db.flush()
        db.delete(job)


def job_folder(caller: Caller, job_id: str) -> tuple[Path | None, str]:
    """Return the folder of a job's files, if it has succeeded and has any, and a name for it."""
    with caller.store.read() as db:
        job = access.job(db, caller, job_id)
        folder = job.folder if job.state == "succeeded" else None
        return caller.store.files.path(folder) if folder else None, f"{job.subject.name} {job.kind}"


def job_table(caller: Caller, job_id: str, table: TableName, format: TableFormat) -> str:
    """Return one table of a comparison."""
    job = get_job(caller, job_id)
    if job.kind != "comparison" or job.result is None:
        raise ConflictError("Only a comparison that has succeeded has tables.")
    return export_table(Verdict.model_validate(job.result), table, format)


def audited_purities(caller: Caller, comparison: JobView) -> dict[str, Json]:
    """Return the purity of a comparison's sets, each by the latest audit of the same picks."""
    audits = select(Job).filter_by(
        dataset_id=comparison.dataset_id, kind="audit", state="succeeded"
    )
    purities = {}
    with caller.store.read() as db:
        job = access.job(db, caller, comparison.id)
        states = {_state_of(job, name): name for name in job.entry_ids}
        for audit in db.scalars(audits.where(access.jobs_seen(caller)).order_by(Job.created_at)):
            for row in (audit.result or {})["sets"]:
                if name := states.get(_state_of(audit, row["name"])):
                    purities[name] = row["purity"]
    return purities


def _state_of(job: Job, name: str) -> tuple[str, int]:
    return (id := job.entry_ids[name]), (job.inputs or {})["pick_sets"][id]


def _views(db: Session, caller: Caller, jobs: Sequence[Job]) -> list[JobView]:
    on_datasets = Entry.dataset_id.in_({job.dataset_id for job in jobs if job.inputs})
    entries = db.scalars(select(Entry).where(on_datasets)).all()
    return [
        view_of(
            JobView,
            job,
            result=None,
            outdated=_outdated(job, entries) if job.state == "succeeded" else [],
            pick_sets=list(job.entry_ids),
            subject=job.subject.name,
            owner=job.owner.name,
            can_manage=caller.manages_job(job),
        )
        for job in jobs
    ]


def _outdated(job: Job, entries: Sequence[Entry]) -> list[str]:
    inputs, changes = job.inputs or {}, []
    if inputs["revision"] != job.subject.revision:
        changes.append(f"The {'micrographs' if job.dataset_id else 'files'} have changed.")
    own = {entry.id: entry for entry in entries if entry.dataset_id == job.dataset_id}
    for name, id in job.entry_ids.items():
        if id not in own:
            changes.append(f"The pick set {name} has been deleted.")
        elif own[id].revision != inputs["pick_sets"][id]:
            changes.append(f"The pick set {name} has changed.")
    if job.kind in ("comparison", "audit") and job.options["sets"] is None:
        read = set(job.entry_ids.values())
        new = [e for e in own.values() if e.id not in read and not (e.is_draft or e.is_hidden)]
        changes += [f"The pick set {e.name} is not in it." for e in new]
    return changes
