"""The frame check on stored pick sets, and their owners' answers to it."""

from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import select

from cryobake.bakeoff.frames.check import FrameCheck, check_frame
from cryobake.bakeoff.frames.correction import Correction
from cryobake.errors import InputError
from cryobake_app.schemas.entries import FrameDecision, FrameView
from cryobake_app.services import access, changes
from cryobake_app.services.access import Caller
from cryobake_app.services.catalog import Catalog
from cryobake_app.services.entry_picks import Loaded, aligned, load_entry
from cryobake_app.services.problems import ConflictError
from cryobake_app.store.database import Store
from cryobake_app.store.tables import Dataset, Entry, Job

DECIDED = ("corrected", "insisted")

_WITNESSES = 4


def check_import(catalog: Catalog, dataset: Dataset, name: str, new: Loaded) -> FrameCheck:
    """Check new picks against the images and sets that everyone can see, so that nothing leaks."""
    trusted = Entry.frame_state.not_in(("misfit", "insisted"))
    query = select(Entry).filter_by(dataset_id=dataset.id).where(access.OPEN_ENTRIES, trusted)
    query = query.where(Entry.name != name, Entry.picks > 0)
    if dataset.bakeoff:  # a rival's entry must not be able to hold one out of the ranking
        query = query.where(Entry.owner_id == dataset.owner_id, Entry.submitted_at.is_(None))
    with catalog.store.read() as db:
        best = query.order_by(Entry.is_reference.desc(), Entry.created_at).limit(_WITNESSES)
        witnesses = db.scalars(best).all()
    loaded = {}
    for entry in witnesses:
        with suppress(InputError):  # another set's trouble is no reason to refuse this one
            loaded[entry.name] = load_entry(catalog, entry)
    sets = {each: read.particles for each, read in aligned(catalog, loaded | {name: new}).items()}
    return check_frame(
        sets.pop(name),
        sets,
        radius_px=dataset.particle_diameter_px / 2,
        shapes=catalog.shapes or None,
        images=catalog.paths or None,
    )


def record(entry: Entry, check: FrameCheck) -> None:
    """Store a verdict, unless the set's owner has already answered one."""
    if entry.frame_state not in DECIDED:
        entry.frame_state, entry.frame_verdict = check.state, check.model_dump(mode="json")


def is_open_to_doubt(entry: Entry) -> bool:
    """Say whether a check can hold a set out: it came from outside, and nobody has answered."""
    return entry.origin == "upload" and entry.frame_state not in DECIDED


def record_later(store: Store, job: Job, verdicts: Sequence[tuple[Entry, FrameCheck]]) -> None:
    """Store what a comparison found, on those sets that have not changed since it loaded them."""
    if not verdicts:
        return
    with store.write() as db:
        is_open = db.scalar(select(Job.id).filter_by(id=job.id, is_private=False)) is not None
        for loaded, check in verdicts:
            entry = db.scalar(select(Entry).filter_by(id=loaded.id, revision=loaded.revision))
            # A verdict tells of its witnesses, and someone's choice of witnesses must not be able
            # to put another person's set out of the ranking.
            if entry is None:
                continue
            trusted = is_open and job.options["sets"] is None and not entry.submitted_at
            if trusted or (entry.owner_id == job.owner_id and (is_open or entry.is_draft)):
                record(entry, check)
                changes.update_leaderboard(db, entry.dataset)


def decide(caller: Caller, entry_id: str, decision: FrameDecision) -> None:
    """Accept a correction, insist on the picks as they came, or take either back."""
    with caller.store.write() as db:
        entry = access.entry(db, caller, entry_id, "edit")
        state = {"accept": "corrected", "insist": "insisted", "undo": "misfit"}[decision.action]
        if entry.frame_state == state:
            return
        if entry.frame_state not in ("misfit", *DECIDED) or entry.frame_verdict is None:
            raise ConflictError("The frame check has found nothing to correct in this pick set.")
        if entry.submitted_at and entry.frame_state in DECIDED:
            raise ConflictError("A submission that has been scored cannot change.")
        entry.frame_state = state
        entry.correction = entry.frame_verdict["correction"] if state == "corrected" else None
        changes.picks_changed(db, entry)


def frame_view(entry: Entry) -> FrameView:
    """Describe what the check found, and what became of it."""
    verdict = entry.frame_verdict or {}
    correction = verdict.get("correction")
    return FrameView.model_validate(
        {
            "state": entry.frame_state,
            "message": verdict.get("message", ""),
            "correction": str(Correction.model_validate(correction)) if correction else None,
        }
    )
