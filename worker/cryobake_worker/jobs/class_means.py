"""Computes class means: a few classes to each part, if the stack is large."""

from collections.abc import Sequence
from pathlib import Path

from cryobake.averaging.means import average
from cryobake.averaging.options import AverageOptions
from cryobake.averaging.outputs import write_class_means
from cryobake.averaging.particles import Particles
from cryobake.averaging.results import ClassMeans, merge_parts, save_part
from cryobake_app.schemas.job_requests import OnStack
from cryobake_app.services.class_pictures import save_poses
from cryobake_app.services.stack_contents import Location
from cryobake_app.store.columns import Json
from cryobake_worker.task import Done, Split, Task

_PART_FILE = "classes.npy"


def run(task: Task) -> Done | Split:
    particles = read_stack(task)
    sizes = {number: len(rows) for number, rows in particles.members().items()}
    count = min(task.parts_for(len(particles) * particles.box_px**2), len(sizes))
    if count > 1:
        return Split([{"classes": numbers} for numbers in _shared_out(sizes, count)])
    return written(task, average(particles, task.options(AverageOptions), progress=task.progress))


def run_part(task: Task, part: Json) -> Done:
    options = task.options(AverageOptions)
    means = average(read_stack(task), options, classes=part["classes"], progress=task.progress)
    save_part(means, task.folder / _PART_FILE)
    return Done()


def join(task: Task, folders: Sequence[Path]) -> Done:
    files = [folder / _PART_FILE for folder in folders]
    return written(task, merge_parts(read_stack(task), task.options(AverageOptions), files))


def read_stack(task: Task) -> Particles:
    """Read the particles of a job on a stack."""
    task.progress(0, "Reading the particles")
    return Location.of(task.store, task.stack).read(task.options(OnStack))


def written(task: Task, means: ClassMeans) -> Done:
    """End a job with class means."""
    task.progress(1, "Writing the results")
    save_poses(means.particles, task.folder)
    return Done(write_class_means(means, task.folder).model_dump(mode="json"))


def _shared_out(sizes: dict[int, int], count: int) -> list[list[int]]:
    """Give each class, largest first, to the part that has the fewest particles so far."""
    parts: list[list[int]] = [[] for _ in range(count)]
    loads = [0] * count
    for number in sorted(sizes, key=lambda number: -sizes[number]):
        lightest = loads.index(min(loads))
        parts[lightest].append(int(number))
        loads[lightest] += sizes[number]
    return parts
