"""Turns a request into a queued job."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from cryobake.models import Options
from cryobake_app.schemas.job_kinds import JOB_KINDS
from cryobake_app.schemas.jobs import JobView
from cryobake_app.services import access, job_inputs, jobs
from cryobake_app.services.access import Caller
from cryobake_app.services.catalog import Catalog, catalog_of
from cryobake_app.services.datasets import require_dataset
from cryobake_app.services.problems import ConflictError, TooManyError
from cryobake_app.settings import QUEUED_JOBS
from cryobake_app.store import queue
from cryobake_app.store.tables import Dataset, Job, Stack

_QUICK_PICKS = 3_000_000


def start_job(caller: Caller, kind: str, subject_id: str, request: Options) -> JobView:
    """Queue a job of one of the `JOB_KINDS` on a dataset or stack."""
    catalog = None
    if JOB_KINDS[kind].on == "datasets":
        catalog = catalog_of(caller.store, require_dataset(caller, subject_id, "contribute"))
    with caller.store.write() as db:
        job = Job(kind=kind, lane="long", owner_id=caller.me.id, is_private=False)
        job.options = request.model_dump(mode="json")
        if catalog:
            _on_dataset(db, caller, job, subject_id, catalog)
        else:
            _on_stack(db, caller, job, subject_id)
        for source in job_inputs.borrowed(db, caller, job.options):
            if isinstance(source, Job):
                job.is_private |= source.is_private
                if source.kind == kind == "picking":
                    job.options |= {"method": source.options["method"]}
        job_inputs.check_options(JOB_KINDS[kind].options, job.options)
        _require_room(db, caller)
        queue.enqueue(db, job)
        return jobs.describe(db, caller, job)


def retry_job(caller: Caller, job_id: str) -> JobView:
    """Queue a failed or cancelled job again."""
    with caller.store.write() as db:
        job = access.job(db, caller, job_id, "manage")
        if job.state == "succeeded":
            raise ConflictError("This job has succeeded. Start a new one to run it again.")
        if job.state not in queue.UNFINISHED:
            _require_room(db, caller)
            queue.enqueue(db, job)
        return jobs.describe(db, caller, job)


def _on_dataset(db: Session, caller: Caller, job: Job, dataset_id: str, catalog: Catalog) -> None:
    dataset = access.subject(db, caller, Dataset, dataset_id, "contribute")
    needs_images = JOB_KINDS[job.kind].needs_images
    if needs_images and not catalog.ids:
        raise ConflictError("This needs micrographs, and the dataset has none yet.")
    job.dataset_id, job.options = (
        dataset.id,
        job_inputs.with_defaults(job.options, dataset, catalog),
    )
    if job.options.get("border_px") and not catalog.ids:
        raise ConflictError(
            "A border needs micrographs, to know where their edges are.", "border_px"
        )
    entries = job_inputs.entries_for(db, caller, job)
    if "reference" in job.options:
        job.options["reference"] = job.options["reference"] or job_inputs.default_reference(entries)
    job.entry_ids = {entry.name: entry.id for entry in entries}
    job.is_private = any(entry.is_draft or entry.is_hidden for entry in entries)
    if not needs_images and sum(entry.picks for entry in entries) <= _QUICK_PICKS:
        job.lane = "quick"


def _on_stack(db: Session, caller: Caller, job: Job, stack_id: str) -> None:
    stack = access.subject(db, caller, Stack, stack_id, "contribute")
    if not (stack.files_folder or stack.in_place_path):
        raise ConflictError("This stack has no files yet.")
    job.stack_id = stack.id


def _require_room(db: Session, caller: Caller) -> None:
    waiting = select(func.count(Job.id)).filter_by(owner_id=caller.me.id, parent_id=None)
    if (db.scalar(waiting.where(Job.state.in_(queue.UNFINISHED))) or 0) >= QUEUED_JOBS.value:
        raise TooManyError(
            f"You have reached the limit of {QUEUED_JOBS.value:,} {QUEUED_JOBS.unit} "
            f"({QUEUED_JOBS.variable} sets it). Wait for one, or cancel one."
        )
