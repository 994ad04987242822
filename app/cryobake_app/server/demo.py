"""Fills a service with simulated data, by the same services and jobs that a user would run."""

import io
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from cryobake.errors import InputError
from cryobake.progress import Progress, span
from cryobake.simulation.klh import KlhDataset, write_klh_dataset
from cryobake.simulation.particles import Design, Specimen, simulate_particles
from cryobake.simulation.relion_job import write_simulated_job
from cryobake_app.schemas.common import Search
from cryobake_app.schemas.datasets import DatasetChange, MicrographUpload, NewDataset
from cryobake_app.schemas.entries import EntryUpload
from cryobake_app.schemas.job_kinds import JOB_KINDS
from cryobake_app.schemas.stacks import StackChange
from cryobake_app.services import datasets, entry_imports, job_starts, jobs, micrographs, stacks
from cryobake_app.services.access import Caller
from cryobake_app.services.bakeoffs import submit_entry
from cryobake_app.services.uploads import Receiver, Upload
from cryobake_app.services.users import provision
from cryobake_app.store.database import Store
from cryobake_app.store.queue import UNFINISHED

DATASET = "Simulated KLH defocus pairs"
STACK = "Simulated particles with outliers"

_PAIRS = 12
_TAUGHT_ON = 3
_PICKERS = ("auto", "roseman", "sigworth", "ludtke", "log")
_NOT_WANTED = {"top": "top view", "broken": "broken", "ice": "ice", "aggregate": "aggregate"}


def fill_with_demo(store: Store, progress: Progress) -> None:
    """Add a public dataset and stack with their results, unless an earlier run has finished."""
    caller = Caller(store, provision(store))
    earlier = datasets.list_datasets(caller, Search(q=DATASET)).items
    if any(dataset.name == DATASET for dataset in earlier):
        return
    with store.files.staging() as folder:
        klh = write_klh_dataset(folder, _PAIRS, binning=2, progress=span(progress, 0, 0.3))
        dataset_id = _dataset(caller, klh)
        try:
            _results(caller, dataset_id, folder, span(progress, 0.3, 1))
        except BaseException:
            datasets.delete_dataset(caller, dataset_id)
            raise
    datasets.change_dataset(caller, dataset_id, DatasetChange(name=DATASET, visibility="public"))


def _dataset(caller: Caller, klh: KlhDataset) -> str:
    request = NewDataset(
        name="The demo, being made",
        particle_diameter_px=klh.diameter_px,
        description="Simulated keyhole limpet haemocyanin. As in the 2003 bakeoff, the task is to "
        "pick the side views, and to leave top views, broken particles and ice.",
    )
    id = datasets.create_dataset(caller, request).id
    for name, far in klh.micrographs.items():
        with _uploaded(caller, far.read_bytes()) as upload:
            micrographs.upload_micrograph(caller, id, far.name, MicrographUpload(), upload)
        with _uploaded(caller, klh.near_focus[name].read_bytes()) as upload:
            paired = MicrographUpload(pair_of=far.name)
            micrographs.upload_micrograph(caller, id, f"{far.stem}_near.mrc", paired, upload)
    truth = pl.DataFrame(
        [
            (name, x, y, _NOT_WANTED.get(kind))
            for kind, picks in klh.truth.items()
            for name, xy in picks.items()
            for x, y in xy.tolist()
        ],
        ["micrograph", "x", "y", "reason"],
        orient="row",
    )
    taught = pl.col("micrograph").is_in(list(klh.micrographs)[:_TAUGHT_ON])
    examples = truth.filter(taught, pl.col("reason").is_null())
    _entry(caller, id, "truth", truth, "Where the simulator put each object.", reference=True)
    _entry(caller, id, "examples", examples, "The side views that teach the pickers.", draft=True)
    return id


def _entry(
    caller: Caller, dataset_id: str, name: str, rows: pl.DataFrame, text: str, **role: Any
) -> None:
    options = EntryUpload(filename=f"{name}.csv", description=text, **role)
    rows.write_csv(csv := io.BytesIO())
    with _uploaded(caller, csv.getvalue()) as upload:
        entry_imports.upload_entry(caller, dataset_id, name, options, upload)


def _results(caller: Caller, dataset_id: str, folder: Path, progress: Progress) -> None:
    def start(kind: str, subject_id: str, **options: Any) -> str:
        request = JOB_KINDS[kind].request(**options)
        return job_starts.start_job(caller, kind, subject_id, request).id

    started = [
        start("picking", dataset_id, method=method, examples="examples") for method in _PICKERS
    ]
    means = start("class-means", _stack(caller, folder), method="mixture")
    for done, job_id in enumerate(started):
        progress(done / (len(started) + 2), "Picking")
        submit_entry(caller, _result(caller, job_id)["pick_set_id"])
    progress(len(started) / (len(started) + 2), "Comparing and averaging")
    _result(caller, start("consensus", dataset_id, sets=list(_PICKERS)))
    _result(caller, start("comparison", dataset_id))
    _result(caller, means)


def _stack(caller: Caller, folder: Path) -> str:
    design = Design(count=900, outlier_fraction=0.3, turned=True, max_shift_px=2)
    particles = simulate_particles(Specimen.phantom(64, 6), design, seed=1).particles
    star = write_simulated_job(particles, folder / "job")
    archive = shutil.make_archive(str(star.parent), "tar", star.parent)
    with _uploaded(caller, Path(archive).read_bytes()) as upload:
        id = stacks.upload_stack(caller, STACK, "job.tar", upload).id
    text = "Six simulated views, in which 30% of the images are noise, junk or another view."
    return stacks.change_stack(caller, id, StackChange(description=text, visibility="public")).id


@contextmanager
def _uploaded(caller: Caller, content: bytes) -> Iterator[Upload]:
    with closing(Receiver(caller)) as receiver:
        receiver.write(content)
        yield receiver.finish()


def _result(caller: Caller, job_id: str) -> dict[str, Any]:
    while (job := jobs.get_job(caller, job_id)).state in UNFINISHED:
        time.sleep(0.05)
    if job.result is None:
        raise InputError(f"The demo's {job.kind} job did not succeed: {job.error or job.state}")
    return job.result
