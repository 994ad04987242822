"""Merges pick sets into a new one."""

from cryobake.bakeoff.consensus import merge_sets
from cryobake.bakeoff.options import ConsensusOptions
from cryobake_worker.new_entries import save_picks
from cryobake_worker.task import Done, Task


def run(task: Task) -> Done:
    options = task.options(ConsensusOptions)
    merged = merge_sets(task.sets, options, progress=task.progress)
    first, *others = task.sets
    name, description = {
        "model": ("consensus", "The consensus of {all}, weighed by their estimated reliabilities"),
        "vote": ("vote", "Picked by {votes} of {all}"),
        "difference": (f"only {first}", "Picked by {first} but not by {others}"),
    }[options.method]
    description = description.format(
        all=", ".join(task.sets),
        first=first,
        others=", ".join(others),
        votes=f"at least {options.min_votes}" if options.min_votes else "most",
    )
    return Done(
        {"reliabilities": [each.model_dump(mode="json") for each in merged.reliabilities]},
        save_picks(
            task, merged.picks, name, f"{description}, within {options.radius_in_px():g} px."
        ),
    )
