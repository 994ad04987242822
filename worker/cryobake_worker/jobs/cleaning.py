"""Saves a pick set without its junk as a new one."""

from cryobake.bakeoff.audit.cleaning import clean
from cryobake.bakeoff.audit.options import CleanOptions
from cryobake_worker.new_entries import save_picks
from cryobake_worker.task import Done, Task


def run(task: Task) -> Done:
    name, options = task.job.options["pick_set"], task.options(CleanOptions)
    kept = clean(
        task.catalog.paths, task.sets, name, options, ctfs=task.ctfs, progress=task.progress
    )
    removed = len(task.sets[name]) - len(kept)
    description = f"{name} without the {removed:,} picks that did not look like particles."
    return Done({"removed": removed}, save_picks(task, kept, f"{name} cleaned", description))
