"""Hosted bakeoffs: the organiser's terms, submissions, and the leaderboard that everyone sees."""

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from cryobake.bakeoff.options import TableFormat, TableName
from cryobake.bakeoff.tables import export_table
from cryobake.errors import InputError
from cryobake_app.schemas.bakeoffs import BakeoffView, Terms
from cryobake_app.services import access, changes
from cryobake_app.services.access import Caller
from cryobake_app.services.problems import ConflictError, NotFoundError
from cryobake_app.store.columns import now
from cryobake_app.store.database import Transaction
from cryobake_app.store.queue import UNFINISHED
from cryobake_app.store.tables import Bakeoff, Dataset, Entry, Job

_RULES = {"matching", "radius_px", "border_px"}


def host_bakeoff(caller: Caller, dataset_id: str, terms: Terms) -> BakeoffView:
    """Open a bakeoff on a dataset, or change its terms."""
    with caller.store.write() as db:
        dataset = access.subject(db, caller, Dataset, dataset_id, "manage")
        bakeoff = dataset.bakeoff = dataset.bakeoff or Bakeoff()
        bakeoff.rules = terms.model_dump(include=_RULES)
        for name, value in terms.model_dump(exclude=_RULES).items():
            setattr(bakeoff, name, value)
        changes.update_leaderboard(db, dataset)
        return _view(db, caller, dataset, bakeoff)


def get_bakeoff(caller: Caller, dataset_id: str) -> BakeoffView:
    """Return a dataset's bakeoff with its leaderboard."""
    with caller.store.read() as db:
        dataset = access.subject(db, caller, Dataset, dataset_id)
        return _view(db, caller, dataset, _hosted(dataset))


def bakeoff_table(caller: Caller, dataset_id: str, table: TableName, format: TableFormat) -> str:
    """Return a table of the leaderboard."""
    if (leaderboard := get_bakeoff(caller, dataset_id).leaderboard) is None:
        raise NotFoundError("This bakeoff has no leaderboard yet.")
    return export_table(leaderboard, table, format)


def delete_bakeoff(caller: Caller, dataset_id: str) -> None:
    """Stop hosting. Submissions become ordinary pick sets, and hidden references stay hidden."""
    with caller.store.write() as db:
        dataset = access.subject(db, caller, Dataset, dataset_id, "manage")
        _hosted(dataset)
        dataset.bakeoff = None
        db.execute(update(Entry).filter_by(dataset_id=dataset.id).values(submitted_at=None))
        for job in leaderboard_jobs(db, dataset):
            db.discard(job.folder)
            db.delete(job)


def submit_entry(caller: Caller, entry_id: str) -> None:
    """Show a draft to others and, if its dataset hosts a bakeoff, enter the set in that."""
    with caller.store.write() as db:
        entry = access.entry(db, caller, entry_id, "edit")
        if entry.submitted_at is None:
            publish(db, entry)


def publish(db: Transaction, entry: Entry) -> None:
    """Do the work of `submit_entry`, for the set's owner."""
    entry.is_draft = False
    if (bakeoff := entry.dataset.bakeoff) is None:
        return
    if entry.is_reference or entry.is_hidden:
        raise ConflictError("A reference, or a set made from a hidden one, cannot be submitted.")
    if not _is_open(bakeoff):
        raise ConflictError(f"Submissions closed at {bakeoff.deadline:%Y-%m-%d %H:%M} UTC.")
    if _submissions_left(db, bakeoff, entry.owner_id) == 0:
        raise ConflictError(f"You have used all {bakeoff.submission_limit} of your submissions.")
    if not entry.description.strip():
        raise InputError("A submission needs a description of its method.")
    entry.submitted_at = now()
    changes.update_leaderboard(db, entry.dataset)


def leaderboard_jobs(db: Session, dataset: Dataset) -> list[Job]:
    """List the jobs that rank a dataset's bakeoff, newest first."""
    query = select(Job).filter_by(dataset_id=dataset.id, kind=changes.LEADERBOARD)
    return list(db.scalars(query.order_by(Job.created_at.desc())))


def _hosted(dataset: Dataset) -> Bakeoff:
    if dataset.bakeoff is None:
        raise NotFoundError("This dataset hosts no bakeoff.")
    return dataset.bakeoff


def _is_open(bakeoff: Bakeoff) -> bool:
    return bakeoff.deadline is None or now() <= bakeoff.deadline


def _submissions_left(db: Session, bakeoff: Bakeoff, user_id: str | None) -> int | None:
    if bakeoff.submission_limit is None:
        return None
    own = select(func.count(Entry.submitted_at)).filter_by(dataset_id=bakeoff.dataset_id)
    return max(0, bakeoff.submission_limit - (db.scalar(own.filter_by(owner_id=user_id)) or 0))


def _view(db: Session, caller: Caller, dataset: Dataset, bakeoff: Bakeoff) -> BakeoffView:
    jobs = leaderboard_jobs(db, dataset)
    ranked = next((job for job in jobs if job.state == "succeeded"), None)
    sets = db.scalars(select(Entry).filter_by(dataset_id=dataset.id).order_by(Entry.created_at))
    standing = [entry for entry in sets if entry.is_reference or entry.submitted_at]
    problem = None
    if jobs and jobs[0].state in ("failed", "cancelled"):  # its error may quote a hidden reference
        problem = (caller.manages(dataset) and jobs[0].error) or "The last update did not finish."
    return BakeoffView(
        terms=Terms(
            instructions=bakeoff.instructions,
            deadline=bakeoff.deadline,
            submission_limit=bakeoff.submission_limit,
            **bakeoff.rules,
        ),
        is_open=_is_open(bakeoff),
        references=sum(entry.is_reference for entry in standing),
        hidden_references=sum(entry.is_hidden for entry in standing),
        submissions_left=_submissions_left(db, bakeoff, caller.user.id if caller.user else None),
        leaderboard=ranked.result["leaderboard"] if ranked and ranked.result else None,
        is_updating=any(job.state in UNFINISHED for job in jobs),
        problem=problem,
        held_out=[e.name for e in standing if e.submitted_at and e.frame_state == "misfit"],
        job_id=ranked.id if ranked and caller.manages(dataset) else None,
    )
