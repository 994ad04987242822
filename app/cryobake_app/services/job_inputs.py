"""Settles what a job will read, and fills in the options that its request leaves to the dataset."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from cryobake.errors import InputError
from cryobake.models import Options
from cryobake_app.schemas.job_kinds import JOB_KINDS
from cryobake_app.services import access
from cryobake_app.services.access import Caller
from cryobake_app.services.catalog import Catalog
from cryobake_app.services.problems import ConflictError, InvalidError
from cryobake_app.services.stack_contents import Location
from cryobake_app.store.columns import Json
from cryobake_app.store.database import Store
from cryobake_app.store.tables import Dataset, Entry, Job, Stack

MODEL_FILE = "model.npz"
_NAMING_ONE_SET = ("pick_set", "examples", "reference")


def with_defaults(options: Json, dataset: Dataset, catalog: Catalog) -> Json:
    """Give the dataset's value to each of its options that is None."""
    diameter = options.get("diameter_px") or dataset.particle_diameter_px
    defaults = {
        "diameter_px": diameter if diameter <= (options.get("box_px") or diameter) else None,
        "radius_px": None if options.get("radius_angstrom") else diameter / 2,
        "border_px": diameter if catalog.ids else 0,  # without micrographs, no edge is known
        "pixel_size_angstrom": dataset.pixel_size_angstrom or catalog.pixel_size_angstrom,
    }
    return {name: defaults.get(name) if value is None else value for name, value in options.items()}


def check_options(model: type[Options], options: Json) -> None:
    """Refuse options that the library would, now that the defaults are in."""
    try:
        model.model_validate({name: options[name] for name in model.model_fields})
    except ValidationError as error:
        problem = error.errors()[0]
        field = str(problem["loc"][0]) if problem["loc"] else None
        message = problem["msg"].removeprefix("Value error, ")
        raise InvalidError(f"{field}: {message}" if field else message, field) from None


def entries_for(db: Session, caller: Caller, job: Job) -> list[Entry]:
    """Return the pick sets that a job on a dataset reads. Its `sets` are all open ones if None."""
    options, kind = job.options, JOB_KINDS[job.kind]
    query = select(Entry).filter_by(dataset_id=job.dataset_id).where(access.entries_seen(caller))
    seen = {entry.name: entry for entry in db.scalars(query.order_by(Entry.created_at))}
    named = [(name, "sets") for name in options.get("sets") or ()]
    named += [(options[field], field) for field in _NAMING_ONE_SET if options.get(field)]
    chosen = {}
    if "sets" in options and options["sets"] is None:
        # A comparison checks frames anew, with more witnesses than the upload had.
        usable = (e for e in seen.values() if e.frame_state != "misfit" or job.kind == "comparison")
        chosen = {e.name: e for e in usable if not (e.is_draft or e.is_hidden)}
    for name, field in named:
        if name not in seen:
            raise InvalidError(f"The dataset has no pick set named {name!r}.", field)
        if seen[name].frame_state == "misfit":
            raise ConflictError(
                f"{name!r} seems to be in another frame. Its owner must accept the correction, "
                "or insist, before it is used.",
                field,
            )
        chosen[name] = seen[name]
    if len(chosen) < kind.least_sets:
        raise InvalidError(f"This needs {kind.least_sets} or more pick sets.", "sets")
    return list(chosen.values())


def default_reference(entries: Sequence[Entry]) -> str | None:
    """Return the name of the first of the dataset's references among `entries`."""
    return next((entry.name for entry in entries if entry.is_reference), None)


def borrowed(db: Session, caller: Caller, options: Json) -> list[Job | Stack]:
    """Return the earlier jobs and the stacks that a request builds on."""
    found: list[Job | Stack] = []
    for field, kinds in {
        "model": ("picking",),
        "references": ("class-means", "classification"),
    }.items():
        if (id := options.get(field)) is None:
            continue
        if field == "references" and db.get(Job, id) is None:
            found.append(access.subject(db, caller, Stack, id))
            continue
        job = access.job(db, caller, id)
        if job.kind not in kinds or job.state != "succeeded":
            raise InvalidError(f"This must be a {' or '.join(kinds)} job that succeeded.", field)
        found.append(job)
    return found


def borrowed_file(store: Store, id: str) -> Path:
    """Return the model, means or map that `borrowed` has let a job use."""
    with store.read() as db:
        job, stack = db.get(Job, id), db.get(Stack, id)
    if job and job.folder:
        return store.files.path(job.folder) / (MODEL_FILE if job.dataset_id else "means.mrcs")
    if stack:
        return Location.of(store, stack).particle_file()
    raise InputError("The job or stack that this job builds on has been deleted.")
