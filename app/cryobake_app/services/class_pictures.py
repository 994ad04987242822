"""The means, weights and particles of a class-means job, in the forms that a page shows."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from cryobake.averaging.gallery import as_png, thumbnails, to_grey
from cryobake.averaging.particles import Particles
from cryobake.formats.mrc import open_mrc
from cryobake_app.schemas.job_requests import OnStack
from cryobake_app.schemas.jobs import ClassWeights, MeanKind
from cryobake_app.services import access
from cryobake_app.services.access import Caller
from cryobake_app.services.problems import ConflictError, NotFoundError
from cryobake_app.services.stack_contents import Location
from cryobake_app.store.database import Store
from cryobake_app.store.tables import Job

_POSES_FILE = "poses.npy"
_CHANGED = "The stack's files have changed since this job read them."


def save_poses(particles: Particles, folder: Path) -> None:
    """Keep the (n, 3) psi and origin that a job used, which may be in no file of the stack."""
    poses = np.column_stack([particles.psi_deg, particles.origin_px])
    np.save(folder / _POSES_FILE, poses.astype(np.float32))


def mean_picture(caller: Caller, job_id: str, kind: MeanKind, index: int) -> bytes:
    """Draw the mean of the class that has this place among the occupied ones, from 0."""
    means = open_mrc(_finished(caller, job_id)[1] / f"{kind}s.mrcs").mapped()
    if index >= len(means):
        raise NotFoundError("This job has no such class.")
    return as_png(to_grey(np.array(means[index : index + 1], np.float32))[0])


def class_weights(caller: Caller, job_id: str, number: int) -> ClassWeights:
    """List a class's particles by falling weight."""
    file = _finished(caller, job_id)[1] / "weights.csv"
    scan = pl.scan_csv(file, glob=False, infer_schema=False)
    rows = scan.filter(pl.col("class") == str(number)).with_columns(pl.col("weight").cast(float))
    found = rows.sort("weight", descending=True, maintain_order=True).collect()
    if found.is_empty():
        raise NotFoundError("This job has no such class.")
    defocus = found.get_column("defocus_angstrom", default=None)
    return ClassWeights(
        particles=found["particle"].cast(int).to_list(),
        weights=found["weight"].to_list(),
        kept=(found["kept"] == "1").to_list(),
        defocus_angstrom=None if defocus is None else defocus.cast(float).to_list(),
    )


def particle_strip(caller: Caller, job_id: str, numbers: list[int]) -> bytes:
    """Draw aligned particles as squares, side by side."""
    job, _ = _finished(caller, job_id)
    if (job.inputs or {})["revision"] != job.subject.revision:
        raise ConflictError(_CHANGED)
    particles = _aligned(caller.store, job.id)
    if max(numbers) > len(particles):
        raise NotFoundError(f"The stack has only {len(particles):,} particles.")
    return as_png(np.hstack(list(thumbnails(particles, np.array(numbers) - 1))))


def _finished(caller: Caller, job_id: str) -> tuple[Job, Path]:
    with caller.store.read() as db:
        job = access.job(db, caller, job_id)
        if job.stack is None or job.state != "succeeded" or job.folder is None:
            raise ConflictError("Only a job on a stack that has succeeded has class means.")
        return job, caller.store.files.path(job.folder)


@lru_cache(maxsize=2)
def _aligned(store: Store, job_id: str) -> Particles:
    with store.read() as db:
        job = db.get_one(Job, job_id)
        assert job.stack is not None
    # Whether phases were flipped would be tested on the images, and makes no picture differ.
    asked = {name: job.options[name] for name in OnStack.model_fields} | {"phase_flipped": False}
    particles = Location.of(store, job.stack).read(OnStack(**asked))
    poses = np.load(store.files.path(f"{job.folder}/{_POSES_FILE}")).astype(float)
    if len(poses) != len(particles):
        raise ConflictError(_CHANGED)
    return replace(particles, psi_deg=poses[:, 0], origin_px=poses[:, 1:])
